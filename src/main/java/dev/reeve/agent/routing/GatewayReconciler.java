package dev.reeve.agent.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.agent.health.Socks5Handshake;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.Subnet;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sets a gateway up when its service is ready, and tears it down when the service is not. Not thread-safe. */
final class GatewayReconciler {
    static final Duration RETRY_PAUSE = Duration.ofSeconds(2);

    private static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(5);

    private record Failure(String why, long retryAt) {
        static Failure of(String what, IOException cause) {
            long retryAt = CurrentProcess.monotonicMillis() + RETRY_PAUSE.toMillis();
            return new Failure(what + " failed: " + Errno.explain(cause), retryAt);
        }
    }

    private final UserNamespace userNamespace;
    private final RoutingNames names;
    private final HelperProcesses helpers;
    private final GatewayInterfaces links;
    private final GatewayServices services;
    private final Map<GatewayAllocation, Failure> failures = new ConcurrentHashMap<>();
    private final Map<GatewayAllocation, Failure> vlanFailures = new ConcurrentHashMap<>();

    GatewayReconciler(NetworkNamespace host, RoutingNames names, HelperProcesses helpers, GatewayServices services) {
        this.userNamespace = host.userNamespace();
        this.names = names;
        this.helpers = helpers;
        this.links = new GatewayInterfaces(host, names);
        this.services = services;
    }

    Optional<String> unavailableReason(GatewayAllocation allocation) {
        return services.unavailableReason(allocation.service())
                .or(() -> Optional.ofNullable(failures.get(allocation)).map(Failure::why))
                .or(() -> Optional.of("the gateway of " + allocation.service().name() + " is starting")
                        .filter(_ -> !helpers.isRunning(GatewayPrograms.forwarderName(allocation))));
    }

    /** Returns the failures of the gateway and its VLAN, but not those of its service. */
    List<String> faults(GatewayAllocation allocation) {
        return Stream.of(failures, vlanFailures)
                .flatMap(known -> Stream.ofNullable(known.get(allocation)))
                .map(Failure::why)
                .toList();
    }

    /** Makes the next pass retry failed gateways without waiting. */
    void resetBackoff() {
        List.of(failures, vlanFailures)
                .forEach(known -> known.replaceAll((_, failure) -> new Failure(failure.why(), 0)));
    }

    private static boolean isDue(@Nullable Failure last) {
        return last == null || last.retryAt() <= CurrentProcess.monotonicMillis();
    }

    /** Removes unwanted programs and interfaces, including a crash's leftovers. Their routes must be blocked first. */
    void removeUnwanted(RoutingState state, HostRoutingSnapshot snapshot, boolean halted)
            throws IOException, InterruptedException {
        Set<String> programs = new HashSet<>();
        Set<String> interfaces = new HashSet<>();
        for (GatewayAllocation allocation : state.slots()) {
            if (isWanted(allocation, state)) {
                programs.addAll(
                        List.of(GatewayPrograms.forwarderName(allocation), GatewayPrograms.dnsRelayName(allocation)));
            }
            if (services.hasRun(allocation.service())) {
                interfaces.add(names.tunnel(allocation));
            }
            if (allocation.vlan() != null && !halted) {
                interfaces.add(names.vlan(allocation));
                programs.addAll(allocation.vlan().dhcp() ? List.of(GatewayPrograms.dhcpName(allocation)) : List.of());
            }
        }
        failures.keySet().removeIf(allocation -> !state.slots().contains(allocation) || !isWanted(allocation, state));
        vlanFailures.keySet().retainAll(state.slots());
        helpers.stopIf(name -> !programs.contains(name) && !KillSwitch.isHelper(name));
        for (String link : snapshot.links().keySet()) {
            if (names.owns(link) && !interfaces.contains(link)) {
                links.remove(link);
            }
        }
    }

    private boolean isWanted(GatewayAllocation allocation, RoutingState state) {
        ServiceId service = allocation.service();
        return services.unavailableReason(service).isEmpty()
                && state.routingOf(service.project()).routes().stream()
                        .anyMatch(route -> route.via().equals(service.name()));
    }

    /** Sets up the wanted gateways. It changes only what differs, so it also adopts and repairs. */
    void setUpWanted(RoutingState state, HostRoutingSnapshot snapshot) throws InterruptedException {
        for (GatewayAllocation allocation : state.slots()) {
            GatewayPrograms programs =
                    new GatewayPrograms(userNamespace, names, allocation, state.gatewayOf(allocation));
            if (allocation.vlan() != null && isDue(vlanFailures.get(allocation))) {
                setUpVlan(programs, snapshot);
            }
            if (isWanted(allocation, state) && isDue(failures.get(allocation))) {
                try {
                    setUpGateway(programs, state, snapshot);
                    failures.remove(allocation);
                } catch (IOException failure) {
                    String what = "the gateway of " + allocation.service().name();
                    failures.put(allocation, Failure.of(what, failure));
                }
            }
        }
    }

    private void setUpGateway(GatewayPrograms programs, RoutingState state, HostRoutingSnapshot snapshot)
            throws IOException, InterruptedException {
        GatewayAllocation allocation = programs.allocation();
        String link = names.tunnel(allocation);
        boolean isNew = !links.hasTunnel(allocation, snapshot);
        Endpoint proxy = services.proxyOf(allocation.service(), programs.gateway());
        if (isNew || !helpers.isCurrent(programs.forwarder(proxy, GatewayInterfaces.indexOf(link)))) {
            helpers.stopIf(GatewayPrograms.forwarderName(allocation)::equals);
            requireNotRouted(proxy, programs.gateway(), state);
            checkProxy(proxy);
        }
        try (HostTransaction steps = new HostTransaction()) {
            steps.run(isNew ? () -> links.addTunnel(allocation) : () -> {}, () -> links.remove(link));
            steps.run(
                    () -> helpers.ensureRunning(programs.dnsRelay(proxy)),
                    () -> helpers.stopIf(GatewayPrograms.dnsRelayName(allocation)::equals));
            steps.run(
                    () -> helpers.ensureRunning(programs.forwarder(proxy, GatewayInterfaces.indexOf(link))),
                    () -> helpers.stopIf(GatewayPrograms.forwarderName(allocation)::equals));
            links.routeIntoTunnel(allocation, snapshot, isNew);
            steps.commit();
        }
    }

    /** Refuses a proxy that is itself a routed device, since its traffic would loop back to it. */
    private static void requireNotRouted(Endpoint proxy, GatewaySpec gateway, RoutingState state) throws IOException {
        Subnet own = Subnet.parse(requireNonNull(proxy.host()));
        boolean routed = state.devices()
                .anyMatch(device -> device instanceof Device.Addresses(Subnet subnet) && subnet.overlaps(own));
        if (gateway.networkOf() != null && routed) {
            throw new IOException("its own address, " + proxy.host() + ", is among a route's devices");
        }
    }

    private static void checkProxy(Endpoint proxy) throws IOException {
        try (Socket socket = new Socket(Proxy.NO_PROXY)) {
            socket.connect(new InetSocketAddress(proxy.host(), proxy.port()), (int) HANDSHAKE_TIMEOUT.toMillis());
            socket.setSoTimeout((int) HANDSHAKE_TIMEOUT.toMillis());
            Socks5Handshake.perform(socket, proxy.login());
        } catch (IOException failure) {
            String why = failure instanceof EOFException ? "it closed the connection" : Errno.reason(failure);
            throw new IOException("socks5 " + proxy.address() + ": " + why, failure);
        }
    }

    /** A VLAN stays up while its service is down, so that its devices keep their addresses and can reach the router. */
    private void setUpVlan(GatewayPrograms programs, HostRoutingSnapshot snapshot) throws InterruptedException {
        GatewayAllocation allocation = programs.allocation();
        GatewaySpec.Vlan vlan = requireNonNull(allocation.vlan());
        String what = "the VLAN " + vlan.id() + " on " + vlan.parent();
        try (HostTransaction steps = new HostTransaction()) {
            if (!links.hasVlan(allocation, snapshot)) {
                steps.run(() -> links.addVlan(allocation), () -> links.remove(names.vlan(allocation)));
            }
            steps.commit();
            what = "DHCP for " + what;
            if (vlan.dhcp()) {
                helpers.ensureRunning(programs.dhcp(GatewayInterfaces.indexOf(names.vlan(allocation))));
            }
            vlanFailures.remove(allocation);
        } catch (IOException failure) {
            vlanFailures.put(allocation, Failure.of(what, failure));
        }
    }
}
