package dev.reeve.host.network;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.ListeningSocket;
import dev.reeve.base.value.Port;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.Subnet;
import java.io.IOException;
import java.net.NetworkInterface;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** Reads the host's routes and listening ports. Each is read once, when it is first needed. */
final class HostNetworkState implements HostResources {
    private static final int DEFAULT_MTU = 1500;
    /** A VPN often replaces the default route with two /1 routes. */
    private static final int DEFAULT_ROUTE_BITS = 1;

    private static final Duration LIFETIME = Duration.ofMillis(500);

    private final long createdAt = CurrentProcess.monotonicMillis();
    private final NetworkNamespace host;
    private final String ownPrefix;
    private @Nullable List<JsonNode> routes;
    private @Nullable List<Port> listening;

    HostNetworkState(NetworkNamespace host, String ownPrefix) {
        this.host = host;
        this.ownPrefix = ownPrefix;
    }

    /** Returns true while this is recent enough to reuse, so that the steps of one start read the host only once. */
    boolean isFresh() {
        return CurrentProcess.monotonicMillis() - createdAt < LIFETIME.toMillis();
    }

    @Override
    public Map<Subnet, String> takenSubnets() throws IOException, InterruptedException {
        Map<Subnet, String> taken = new LinkedHashMap<>();
        for (JsonNode route : routes()) {
            String target = route.path("dst").asString("");
            String device = route.path("dev").asString("");
            Subnet subnet = target.matches("[\\d./]+") ? Subnet.parse(target) : null;
            if (subnet != null && subnet.bits() > DEFAULT_ROUTE_BITS && !device.startsWith(ownPrefix)) {
                taken.putIfAbsent(subnet, "the host's route to " + target + (device.isEmpty() ? "" : " on " + device));
            }
        }
        ResolvConf.read().servers().stream()
                .filter(server -> server.matches("[\\d.]+"))
                .forEach(server -> taken.putIfAbsent(Subnet.parse(server), "the host's name server " + server));
        if (UserNamespace.isRootless()) {
            taken.put(SlirpAddresses.SUBNET, "the subnet of slirp4netns");
        }
        return taken;
    }

    @Override
    public int mtu() throws IOException, InterruptedException {
        int smallest = DEFAULT_MTU;
        for (JsonNode route : routes()) {
            NetworkInterface device = route.path("dst").asString("").equals("default")
                    ? NetworkInterface.getByName(route.path("dev").asString(""))
                    : null;
            smallest = device == null ? smallest : Math.min(smallest, device.getMTU());
        }
        return smallest;
    }

    @Override
    public boolean isFree(Port port) throws IOException {
        if (listening == null) {
            listening =
                    ListeningSocket.all().stream().map(ListeningSocket::port).toList();
        }
        return listening.stream().noneMatch(port::overlaps);
    }

    private List<JsonNode> routes() throws IOException, InterruptedException {
        if (routes == null) {
            routes = host.ipJson("-4", "route", "show", "table", "all");
        }
        return routes;
    }
}
