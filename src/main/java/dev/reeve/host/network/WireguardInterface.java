package dev.reeve.host.network;

import static java.util.stream.Collectors.toSet;

import dev.reeve.base.linux.UnixSockets;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.manifest.ServerAddress;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Reeve's WireGuard interface. It uses the kernel module if there is one, and otherwise wireguard-go under a shim. */
final class WireguardInterface {
    static final String HELPER = "overlay";

    /** Keeps NAT mappings open. */
    private static final int KEEPALIVE_SECONDS = 20;

    /** WireGuard repeats the handshake every two minutes while a peer is reachable. */
    private static final Duration HANDSHAKE_LIFETIME = Duration.ofMinutes(3);

    private static final int HANDSHAKE_FIELD = 4;

    private final NetworkNamespace host;
    private final HelperProcesses helpers;
    private final String link;
    private final WireguardKeys keys;
    private List<Object> applied = List.of();

    WireguardInterface(NetworkNamespace host, HelperProcesses helpers, String link) {
        this.host = host;
        this.helpers = helpers;
        this.link = link;
        this.keys = WireguardKeys.of(host.userNamespace().capabilities().home());
    }

    /** Creates and configures the interface. {@link BridgeLinks} deletes it when it is no longer wanted. */
    void reconcile(Optional<Overlay> wanted, boolean verify) throws IOException, InterruptedException {
        List<Object> before = applied;
        applied = List.of();
        if (wanted.isPresent()) {
            Overlay overlay = wanted.get();
            List<Object> settings =
                    List.of(overlay.subnet(), overlay.mtu(), overlay.port(), overlay.key(), overlay.peers());
            if (verify || !settings.equals(before)) {
                create();
                configure(overlay);
                route(overlay);
            }
            applied = settings;
        }
    }

    private void create() throws IOException, InterruptedException {
        if (host.tool("ip", "-oneline", "link", "show").run().contains(": " + link + ":")) {
            return;
        }
        try {
            host.tool("ip", "link", "add", link, "type", "wireguard").run();
        } catch (IOException notInKernel) {
            List<String> command = host.userNamespace().tools().command("wireguard-go", "--foreground", link);
            helpers.ensureRunning(new HelperProcesses.Helper(
                    HELPER, link, command, new ShimRequest().running(command, "/"), _ -> isReady()));
        }
    }

    private boolean isReady() {
        try (SocketChannel _ = UnixSockets.connect(Path.of("/var/run/wireguard", link + ".sock"))) {
            return true;
        } catch (IOException notYet) {
            return false;
        }
    }

    /** A connected peer keeps the endpoint that its packets come from. Behind NAT, no other endpoint works. */
    private void configure(Overlay overlay) throws IOException, InterruptedException {
        String dump = host.tool("wg", "show", link, "dump").run();
        long oldest = Instant.now().minus(HANDSHAKE_LIFETIME).getEpochSecond();
        Set<String> connected = dump.lines()
                .skip(1)
                .map(line -> line.split("\t", -1))
                .filter(fields -> Long.parseLong(fields[HANDSHAKE_FIELD]) > oldest)
                .map(fields -> fields[0])
                .collect(toSet());
        StringBuilder text = new StringBuilder(
                "[Interface]\nPrivateKey=" + keys.current().own() + "\nListenPort=" + overlay.port() + "\n");
        for (Overlay.Peer peer : overlay.peers()) {
            text.append("[Peer]\nPublicKey=" + peer.key() + "\nAllowedIPs=" + peer.subnet() + "\nPersistentKeepalive="
                    + KEEPALIVE_SECONDS + "\n");
            if (!connected.contains(peer.key())) {
                text.append("Endpoint=" + new ServerAddress(peer.address(), peer.port()).authority() + "\n");
            }
        }
        // Ubuntu's AppArmor profile limits wg to files in /etc/wireguard, even inherited ones. A pipe has no path.
        host.tool("wg", "syncconf", link, "/proc/self/fd/0").run(text.toString());
        // An earlier release put the private key in this file.
        Files.deleteIfExists(keys.directory().resolve("wireguard.conf"));
    }

    private void route(Overlay overlay) throws IOException, InterruptedException {
        String own = Overlay.addressIn(overlay.subnet());
        Set<String> wanted = overlay.peers().stream()
                .map(peer -> peer.subnet().toString())
                .collect(Collectors.toCollection(TreeSet::new));
        List<String> batch = new ArrayList<>(List.of(
                "address replace " + own + "/32 dev " + link, "link set " + link + " mtu " + overlay.mtu() + " up"));
        host.tool("ip", "-4", "route", "show", "dev", link)
                .run()
                .lines()
                .map(line -> line.split(" ", 2)[0])
                .filter(target -> !wanted.contains(target))
                .forEach(target -> batch.add("route delete " + target + " dev " + link));
        wanted.forEach(target -> batch.add("route replace " + target + " dev " + link + " src " + own));
        host.ipBatch(batch);
    }
}
