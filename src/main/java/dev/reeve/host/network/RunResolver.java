package dev.reeve.host.network;

import dev.reeve.base.value.Values;
import dev.reeve.host.shim.ResolverRequest;
import dev.reeve.host.shim.ResolverRequest.Upstream;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.Networking;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The DNS resolver that a run's shim provides. It listens in the run's network namespace, so queries never pass through
 * the host's firewall.
 *
 * @param table the file with the records that it answers without forwarding
 * @param service the run's service, whose unready replicas it also returns; empty for a one-off run
 */
public record RunResolver(Path table, String service, Upstream upstream) {
    /** The address of Docker's resolver, which many configuration files contain. */
    public static final String ADDRESS = "127.0.0.11";

    static final int DNS_PORT = 53;
    static final int NOBODY = 65_534;

    /** Above Linux's range of ephemeral ports. */
    private static final int CONTAINER_PORT = 61_053;

    /** Redirects queries, so that port 53 stays free. It runs before any NAT rule that the container adds. */
    private static final String PORT_RULES = "table ip reeve-dns { chain queries { type nat hook output priority -110; "
            + "ip daddr " + ADDRESS + " meta l4proto { tcp, udp } th dport " + DNS_PORT + " dnat to " + ADDRESS + ":"
            + CONTAINER_PORT + "; }; }";

    static RunResolver of(Path table, NetworkMember member, NetworkLayout layout, Networking.Dns dns, boolean isGuest)
            throws IOException {
        boolean hasRoute = layout.outboundLease(member).isPresent();
        return new RunResolver(table, Values.normalize(member.service()), upstream(declared(dns), hasRoute, isGuest));
    }

    private static List<String> declared(Networking.Dns dns) {
        return dns.servers().stream().filter(server -> !server.equals(ADDRESS)).toList();
    }

    /**
     * As in Docker, the host's servers are queried from the host's network, and those in {@code dns} from the
     * container's. A run with only internal networks never uses the host's network, or DNS could leak its data.
     */
    private static Upstream upstream(List<String> declared, boolean hasRoute, boolean isGuest) throws IOException {
        if (!declared.isEmpty() && !isGuest && !(hasRoute && needHostNetwork(declared))) {
            return new Upstream(declared, null, true);
        }
        if (!hasRoute) {
            return new Upstream(List.of(), null, false);
        }
        List<String> servers = declared.stream()
                .filter(server -> !ResolvConf.isLoopback(server))
                .toList();
        if (!servers.isEmpty()) {
            return new Upstream(servers, null, false);
        }
        if (UserNamespace.isRootless()) {
            // slirp4netns can reach the host's loopback address, but queries only the host's first server.
            Stream<String> others = ResolvConf.readWithoutLoopback().servers().stream();
            return new Upstream(
                    Stream.concat(Stream.of(SlirpAddresses.RESOLVER), others).toList(), null, false);
        }
        return new Upstream(List.of(), ResolvConf.FILE, false);
    }

    /** A container has no IPv6, and the host's firewall may block it from a server on the host. */
    private static boolean needHostNetwork(List<String> servers) throws IOException {
        for (String server : servers) {
            if (!ResolvConf.isLoopback(server)
                    && NetworkInterface.getByInetAddress(InetAddress.ofLiteral(server)) != null) {
                return true;
            }
        }
        return servers.stream().allMatch(server -> server.contains(":") && !ResolvConf.isLoopback(server));
    }

    /** Returns the run's {@code resolv.conf}. With {@code ndots:0}, a name is tried before the search domains. */
    String resolvConf(Networking.Dns dns) {
        ResolvConf host = ResolvConf.read().overriddenBy(dns);
        Stream<String> loopback =
                declared(dns).stream().filter(server -> ResolvConf.isLoopback(server) && !upstream.inside());
        List<String> options = new ArrayList<>(host.options());
        if (options.stream().noneMatch(option -> option.startsWith("ndots:"))) {
            options.add("ndots:0");
        }
        return new ResolvConf(Stream.concat(Stream.of(ADDRESS), loopback).toList(), host.search(), options).format();
    }

    public void addToContainer(ShimRequest request, UserNamespace userNamespace) throws IOException {
        request.withSetupCommand(
                        ShimRequest.SetupStage.INSIDE, userNamespace.tools().command("nft", PORT_RULES))
                .withResolver(request(CONTAINER_PORT, null));
    }

    /** The guest routes {@link #ADDRESS} to its first link, and the rules of that link's tap deliver the queries. */
    public void addToGuest(ShimRequest request, String firstTap) {
        request.withResolver(request(DNS_PORT, firstTap));
    }

    private ResolverRequest request(int port, @Nullable String link) {
        return new ResolverRequest(
                ADDRESS, port, link, table, service, upstream, UserNamespace.isRootless() ? 0 : NOBODY);
    }
}
