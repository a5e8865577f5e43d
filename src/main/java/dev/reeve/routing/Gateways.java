package dev.reeve.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.health.Socks5Handshake;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Self;
import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.Gateway;
import dev.reeve.manifest.spec.Subnet;
import dev.reeve.realm.Helpers;
import dev.reeve.realm.Realm;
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

/** Sets a gateway up once its service is ready, and takes it down when that no longer is. One thread calls at a time. */
final class Gateways {
    static final Duration RETRY_PAUSE = Duration.ofSeconds(2);

    private static final Duration GREETING_TIME = Duration.ofSeconds(5);

    private record Failure(String why, long retryAt) {
        static Failure of(String what, IOException cause) {
            return new Failure(
                    what + " failed: " + Errno.explain(cause), Self.monotonicMillis() + RETRY_PAUSE.toMillis());
        }
    }

    private final Realm realm;
    private final Naming naming;
    private final Helpers helpers;
    private final Links links;
    private final Services services;
    private final Map<Slot, Failure> failures = new ConcurrentHashMap<>();
    private final Map<Slot, Failure> vlanFailures = new ConcurrentHashMap<>();

    Gateways(Realm realm, Naming naming, Helpers helpers, Services services) {
        this.realm = realm;
        this.naming = naming;
        this.helpers = helpers;
        this.links = new Links(realm, naming);
        this.services = services;
    }

    /** Why it carries nothing. */
    Optional<String> trouble(Slot slot) {
        return services.trouble(slot.service())
                .or(() -> Optional.ofNullable(failures.get(slot)).map(Failure::why))
                .or(() -> Optional.of("the gateway of " + slot.service().name() + " is starting")
                        .filter(_ -> !helpers.runs(GatewayPrograms.carrierName(slot))));
    }

    /** What has gone wrong with the gateway itself, or with its VLAN. */
    List<String> faults(Slot slot) {
        return Stream.of(failures, vlanFailures)
                .flatMap(known -> Stream.ofNullable(known.get(slot)))
                .map(Failure::why)
                .toList();
    }

    /** The next pass tries those again that have failed. */
    void hurry() {
        List.of(failures, vlanFailures)
                .forEach(known -> known.replaceAll((_, failure) -> new Failure(failure.why(), 0)));
    }

    private static boolean isDue(@Nullable Failure last) {
        return last == null || last.retryAt() <= Self.monotonicMillis();
    }

    /** Call it when the routes of those that are not to run are blocked. Also removes what a crash has left. */
    void lower(Book book, Survey survey, boolean halted) throws IOException, InterruptedException {
        Set<String> programs = new HashSet<>();
        Set<String> interfaces = new HashSet<>();
        for (Slot slot : book.slots()) {
            if (isWanted(slot, book)) {
                programs.addAll(List.of(GatewayPrograms.carrierName(slot), GatewayPrograms.namesName(slot)));
            }
            if (services.hasRun(slot.service())) {
                interfaces.add(naming.tunnel(slot));
            }
            if (slot.vlan() != null && !halted) {
                interfaces.add(naming.vlan(slot));
                programs.addAll(slot.vlan().dhcp() ? List.of(GatewayPrograms.dhcpName(slot)) : List.of());
            }
        }
        failures.keySet().removeIf(slot -> !book.slots().contains(slot) || !isWanted(slot, book));
        vlanFailures.keySet().retainAll(book.slots());
        helpers.endIf(name -> !programs.contains(name) && !Fence.isHelper(name));
        for (String link : survey.links().keySet()) {
            if (naming.owns(link) && !interfaces.contains(link)) {
                links.remove(link);
            }
        }
    }

    private boolean isWanted(Slot slot, Book book) {
        return services.trouble(slot.service()).isEmpty()
                && requireNonNull(book.projects().get(slot.service().project())).routes().stream()
                        .anyMatch(route -> route.via().equals(slot.service().name()));
    }

    /** What is as it should be is left alone, so this also adopts and mends. */
    void raise(Book book, Survey survey) throws InterruptedException {
        for (Slot slot : book.slots()) {
            GatewayPrograms programs = new GatewayPrograms(realm, naming, slot, book.gatewayOf(slot));
            if (slot.vlan() != null && isDue(vlanFailures.get(slot))) {
                keepVlan(programs, survey);
            }
            if (isWanted(slot, book) && isDue(failures.get(slot))) {
                try {
                    keep(programs, book, survey);
                    failures.remove(slot);
                } catch (IOException failure) {
                    failures.put(
                            slot, Failure.of("the gateway of " + slot.service().name(), failure));
                }
            }
        }
    }

    private void keep(GatewayPrograms programs, Book book, Survey survey) throws IOException, InterruptedException {
        Slot slot = programs.slot();
        String link = naming.tunnel(slot);
        boolean isNew = !links.hasTunnel(slot, survey);
        Endpoint proxy = services.proxyOf(slot.service(), programs.gateway());
        if (isNew || !helpers.isCurrent(programs.carrier(proxy, Links.indexOf(link)))) {
            helpers.endIf(GatewayPrograms.carrierName(slot)::equals);
            expectOutside(proxy, programs.gateway(), book);
            greet(proxy);
        }
        try (Transaction steps = new Transaction()) {
            steps.run(isNew ? () -> links.addTunnel(slot) : () -> {}, () -> links.remove(link));
            steps.run(
                    () -> helpers.keep(programs.names(proxy)),
                    () -> helpers.endIf(GatewayPrograms.namesName(slot)::equals));
            steps.run(
                    () -> helpers.keep(programs.carrier(proxy, Links.indexOf(link))),
                    () -> helpers.endIf(GatewayPrograms.carrierName(slot)::equals));
            links.routeIntoTunnel(slot, survey, isNew);
            steps.commit();
        }
    }

    /** Or else the service's own traffic would come back to it. */
    private static void expectOutside(Endpoint proxy, Gateway gateway, Book book) throws IOException {
        Subnet own = Subnet.parse(requireNonNull(proxy.host()));
        if (gateway.networkOf() != null
                && book.devices()
                        .anyMatch(
                                device -> device instanceof Device.Addresses(Subnet subnet) && subnet.overlaps(own))) {
            throw new IOException("its own address, " + proxy.host() + ", is among a route's devices");
        }
    }

    private static void greet(Endpoint proxy) throws IOException {
        try (Socket socket = new Socket(Proxy.NO_PROXY)) {
            socket.connect(new InetSocketAddress(proxy.host(), proxy.port()), (int) GREETING_TIME.toMillis());
            socket.setSoTimeout((int) GREETING_TIME.toMillis());
            Socks5Handshake.perform(socket, proxy.login());
        } catch (IOException failure) {
            throw new IOException(
                    "socks5 " + proxy.address() + ": "
                            + (failure instanceof EOFException ? "it hung up" : Errno.reason(failure)),
                    failure);
        }
    }

    /** It stays while its service is down, so that its devices keep their addresses and the router. */
    private void keepVlan(GatewayPrograms programs, Survey survey) throws InterruptedException {
        Slot slot = programs.slot();
        Gateway.Vlan vlan = requireNonNull(slot.vlan());
        String what = "the VLAN " + vlan.id() + " on " + vlan.parent();
        try (Transaction steps = new Transaction()) {
            if (!links.hasVlan(slot, survey)) {
                steps.run(() -> links.addVlan(slot), () -> links.remove(naming.vlan(slot)));
            }
            steps.commit();
            what = "DHCP for " + what;
            if (vlan.dhcp()) {
                helpers.keep(programs.dhcp(Links.indexOf(naming.vlan(slot))));
            }
            vlanFailures.remove(slot);
        } catch (IOException failure) {
            vlanFailures.put(slot, Failure.of(what, failure));
        }
    }
}
