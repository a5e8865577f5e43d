package dev.reeve.host.network;

import static java.util.stream.Collectors.toMap;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.nftables.NetworkNamespace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tools.jackson.databind.JsonNode;

/** Creates, repairs and deletes the agent's bridges, and deletes the links of runs that have ended. Not thread-safe. */
final class BridgeLinks {
    private final String prefix;
    private final Set<String> configuredBridges = new HashSet<>();

    BridgeLinks(String prefix) {
        this.prefix = prefix;
    }

    /** Returns this agent's links, as {@code ip address} lists them. */
    List<JsonNode> read(NetworkNamespace namespace) throws IOException, InterruptedException {
        return namespace.ipJson("address", "show").stream()
                .filter(link -> nameOf(link).startsWith(prefix))
                .toList();
    }

    /** Returns the names of all links that should exist. */
    Set<String> wanted(NetworkLayout layout) {
        Set<String> links = new HashSet<>();
        layout.running().forEach(member -> member.leases().forEach(lease -> links.add(lease.link())));
        layout.liveBridges().forEach(network -> links.add(network.bridge(prefix)));
        layout.managedOverlay().ifPresent(overlay -> links.add(overlay.link(prefix)));
        return links;
    }

    /** A run's link goes with its namespace, but lingering sockets can keep that, and its address, for minutes. */
    void removeUnwanted(NetworkNamespace namespace, NetworkLayout layout, List<JsonNode> links)
            throws IOException, InterruptedException {
        Set<String> wanted = wanted(layout);
        List<String> unwanted = links.stream()
                .map(BridgeLinks::nameOf)
                .filter(name -> !wanted.contains(name))
                .toList();
        try {
            namespace.ipBatch(
                    unwanted.stream().map(name -> "link delete " + name).toList(), "-force");
        } catch (IOException failure) {
            if (read(namespace).stream().map(BridgeLinks::nameOf).anyMatch(unwanted::contains)) {
                throw failure;
            }
        }
    }

    void addMissing(NetworkNamespace namespace, NetworkLayout layout, List<JsonNode> links)
            throws IOException, InterruptedException {
        Map<String, JsonNode> present = links.stream().collect(toMap(BridgeLinks::nameOf, link -> link));
        for (BridgeNetwork network : layout.liveBridges()) {
            String bridge = network.bridge(prefix);
            JsonNode found = present.get(bridge);
            if (found == null
                    || !NetworkNamespace.isUp(found)
                    || !found.findValuesAsString("local").equals(List.of(network.gateway()))) {
                configuredBridges.remove(bridge);
                namespace.ipBatch(setUpCommands(network, bridge, found != null), "-force");
                // Another tool may have deleted the bridge while members were attached.
                List<String> reattach = layout.running().stream()
                        .flatMap(member -> member.leaseIn(network.name()).stream())
                        .filter(lease -> present.containsKey(lease.link()))
                        .map(lease -> "link set " + lease.link() + " master " + bridge)
                        .toList();
                namespace.ipBatch(reattach, "-force");
            }
            if (!configuredBridges.contains(bridge)) {
                setSysctls(namespace, bridge);
            }
        }
    }

    /** The bridge gets a fixed MAC address. Otherwise its address would change as members come and go. */
    private static List<String> setUpCommands(BridgeNetwork network, String bridge, boolean exists) {
        String mac = NetworkAttachment.mac(network.gateway());
        String add = "link add " + bridge + " mtu " + network.mtu() + " address " + mac + " type bridge";
        String addAddress =
                "address add " + network.gateway() + "/" + network.subnet().bits() + " dev " + bridge;
        return List.of(exists ? "address flush dev " + bridge : add, addAddress, "link set " + bridge + " up");
    }

    private void setSysctls(NetworkNamespace namespace, String bridge) throws IOException, InterruptedException {
        List<String> sysctls = new ArrayList<>(List.of("/proc/sys/net/ipv4/conf/" + bridge + "/route_localnet"));
        if (CurrentProcess.hasIpv6()) {
            sysctls.add("/proc/sys/net/ipv6/conf/" + bridge + "/disable_ipv6");
        }
        if (namespace.holder().isPresent()) {
            sysctls.add("/proc/sys/net/ipv4/ip_forward"); // safe here, because nothing else uses this namespace
            namespace.tool("tee", sysctls.toArray(String[]::new)).run("1");
        } else {
            for (String file : sysctls) {
                Files.writeString(Path.of(file), "1");
            }
        }
        configuredBridges.add(bridge);
    }

    private static String nameOf(JsonNode link) {
        return link.path("ifname").asString("");
    }
}
