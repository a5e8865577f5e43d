package dev.reeve.host.network;

import dev.reeve.host.tool.ReconcileLoop;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Asks for a repair when another tool changes the agent's rules or bridges, the host's forwarding or its addresses. The
 * agent's own changes cause the same events, so an event leads to a cheap check first, which holds up no start.
 */
final class NetworkMonitor {
    /** Lets a burst of events end, and a start finish, before anything is run. */
    private static final Duration DELAY = Duration.ofMillis(200);

    private static final Duration NO_TIMEOUT = Duration.ofDays(1);

    interface Check {
        boolean passes() throws IOException, InterruptedException;
    }

    /** {@code bridges} are the names of those that should exist. */
    private record Watched(NetworkNamespace namespace, List<String> bridges) {}

    private final String table;
    private final Check rulesIntact;
    private final Check hostUnchanged;
    private final Runnable repair;
    private final NetlinkMonitor netlink = new NetlinkMonitor();
    private final ReconcileLoop checks = new ReconcileLoop("network-monitor", Duration.ZERO);
    private final AtomicBoolean rulesDeleted = new AtomicBoolean();
    private volatile @Nullable Watched wanted;
    private @Nullable NetworkNamespace listeningIn;

    NetworkMonitor(String table, Check rulesIntact, Check hostUnchanged, Runnable repair) {
        this.table = table;
        this.rulesIntact = rulesIntact;
        this.hostUnchanged = hostUnchanged;
        this.repair = repair;
    }

    /** Returns at once. */
    void watch(NetworkNamespace namespace, List<String> bridges) {
        Watched before = wanted;
        wanted = new Watched(namespace, bridges);
        if (before == null || !before.namespace().equals(namespace)) {
            checks.start(() -> NO_TIMEOUT, _ -> check());
            checks.doubt();
        }
    }

    void end() {
        if (wanted != null) {
            wanted = null;
            checks.doubt();
        }
    }

    private void check() {
        try {
            Thread.sleep(DELAY);
            Watched watched = wanted;
            if (watched == null) {
                netlink.end();
                listeningIn = null;
            } else if (!watched.namespace().equals(listeningIn)) {
                listen(watched.namespace());
            } else if ((rulesDeleted.getAndSet(false) && !rulesIntact.passes()) || !hostUnchanged.passes()) {
                repair.run();
            }
        } catch (IOException reportedByTheRepair) {
            repair.run();
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
    }

    private void listen(NetworkNamespace namespace) {
        netlink.end();
        listeningIn = namespace;
        netlink.watchRules(namespace, this::onDeletion);
        netlink.watch(namespace, this::onLinkEvent, "link", "netconf");
        if (UserNamespace.isRootless()) {
            netlink.watch(NetworkNamespace.ofHost(namespace.realm()), this::onAddressEvent, "address");
        }
        // For whatever happened before the monitors had subscribed.
        rulesDeleted.set(true);
        checks.doubt();
    }

    private void onDeletion(String line) {
        if (line.contains(table) && !rulesDeleted.getAndSet(true)) {
            checks.doubt();
        }
    }

    private void onLinkEvent(String line) {
        Watched watched = wanted;
        if (watched != null
                && line.startsWith("Deleted ")
                && watched.bridges().stream().anyMatch(bridge -> line.contains(": " + bridge + ":"))) {
            repair.run();
        } else if (line.startsWith("inet ") && line.contains(" forwarding ")) {
            checks.doubt();
        }
    }

    private void onAddressEvent(String line) {
        if (line.contains(" inet ")) {
            checks.doubt();
        }
    }
}
