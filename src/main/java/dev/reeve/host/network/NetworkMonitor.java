package dev.reeve.host.network;

import dev.reeve.base.concurrent.BackgroundTasks.Work;
import dev.reeve.host.nftables.NetlinkMonitor;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.tool.ReconcileLoop;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Requests a repair when another tool changes the agent's rules or bridges, or the host's forwarding or addresses. The
 * agent's own changes cause the same events, so an event first triggers a cheap check that delays no start.
 */
final class NetworkMonitor {
    /** Lets a burst of events end, and a start finish, before the check runs. */
    private static final Duration DELAY = Duration.ofMillis(200);

    private static final Duration NO_TIMEOUT = Duration.ofDays(1);

    /** {@code bridges} are the names of the bridges that should exist. */
    private record Watched(NetworkNamespace namespace, List<String> bridges) {}

    private final String table;
    private final Work<Boolean> rulesIntact;
    private final Work<Boolean> hostUnchanged;
    private final Runnable repair;
    private final NetlinkMonitor netlink = new NetlinkMonitor();
    private final ReconcileLoop checks = new ReconcileLoop("network-monitor", Duration.ZERO);
    private final AtomicBoolean rulesDeleted = new AtomicBoolean();
    private volatile @Nullable Watched wanted;

    NetworkMonitor(String table, Work<Boolean> rulesIntact, Work<Boolean> hostUnchanged, Runnable repair) {
        this.table = table;
        this.rulesIntact = rulesIntact;
        this.hostUnchanged = hostUnchanged;
        this.repair = repair;
    }

    /** Starts to watch in the background, or updates what is watched. */
    void watch(NetworkNamespace namespace, List<String> bridges) {
        Watched before = wanted;
        wanted = new Watched(namespace, bridges);
        if (before == null || !before.namespace().equals(namespace)) {
            checks.start(() -> NO_TIMEOUT, _ -> check());
            checks.request();
        }
    }

    void stop() {
        if (wanted != null) {
            wanted = null;
            checks.request();
        }
    }

    private void check() {
        try {
            Thread.sleep(DELAY);
            Watched watched = wanted;
            if (watched == null) {
                netlink.stop();
            } else if (netlink.watch(watched.namespace(), this::onDeletion, this::onLinkEvent, "link", "netconf")) {
                if (UserNamespace.isRootless()) {
                    NetworkNamespace host =
                            NetworkNamespace.ofHost(watched.namespace().userNamespace());
                    netlink.alsoWatch(host, this::onAddressEvent, "address");
                }
                // Check for changes that happened before the monitors subscribed.
                rulesDeleted.set(true);
                checks.request();
            } else if ((rulesDeleted.getAndSet(false) && !rulesIntact.run()) || !hostUnchanged.run()) {
                repair.run();
            }
        } catch (IOException reportedByTheRepair) {
            repair.run();
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
    }

    private void onDeletion(String line) {
        if (line.contains(table) && !rulesDeleted.getAndSet(true)) {
            checks.request();
        }
    }

    private void onLinkEvent(String line) {
        Watched watched = wanted;
        if (watched != null
                && line.startsWith("Deleted ")
                && watched.bridges().stream().anyMatch(bridge -> line.contains(": " + bridge + ":"))) {
            repair.run();
        } else if (line.startsWith("inet ") && line.contains(" forwarding ")) {
            checks.request();
        }
    }

    private void onAddressEvent(String line) {
        if (line.contains(" inet ")) {
            checks.request();
        }
    }
}
