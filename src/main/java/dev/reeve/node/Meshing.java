package dev.reeve.node;

import dev.reeve.daemon.Build;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.linux.Addresses;
import dev.reeve.manifest.FleetSettings;
import dev.reeve.manifest.NodeSettings;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Port;
import dev.reeve.network.Networks;
import dev.reeve.network.Overlay;
import dev.reeve.network.WireguardKeys;
import dev.reeve.placement.Offer;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.container.ContainerNeeds;
import dev.reeve.wire.Message;
import dev.reeve.wire.Roster;
import dev.reeve.wire.Terms;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a node's place in the overlay as its fleet has it, replaces its WireGuard key, and finds out which peers answer. */
public final class Meshing {
    private static final Logger LOG = LoggerFactory.getLogger(Meshing.class);
    private static final int USUAL_MTU = 1500;

    /** Any address that leads out. Nothing is sent to it. */
    private static final String ELSEWHERE = "192.0.2.1";

    private final NodeSettings settings;
    private final Networks networks;
    private final Workload workload;
    private final WireguardKeys keys;
    private final LinkProbes probes = new LinkProbes();
    private final ReentrantLock updating = new ReentrantLock();
    private volatile String name = "";
    private volatile int underlayMtu = USUAL_MTU;
    private volatile Duration probePause = FleetSettings.DEFAULT.heartbeat();
    private volatile Map<String, String> targets = Map.of();
    private Workload.Connectivity reported = Workload.Connectivity.UNKNOWN;
    private @Nullable Thread prober;

    public Meshing(Realm realm, NodeSettings settings, Networks networks, Workload workload) {
        this.settings = settings;
        this.networks = networks;
        this.workload = workload;
        this.keys = WireguardKeys.of(realm.facilities().home());
    }

    synchronized void begin(String node, int mtu) {
        name = node;
        underlayMtu = Math.min(mtu, USUAL_MTU);
        if (prober == null) {
            prober = Thread.ofVirtual().name("overlay").start(this::keepProbing);
        }
    }

    /** After any update that is under way, which would otherwise bring the overlay and a key back. */
    void end() throws IOException {
        updating.lock();
        try {
            name = "";
            targets = Map.of();
            networks.setOverlay(null);
            keys.forget();
        } finally {
            updating.unlock();
        }
    }

    void probeEvery(Duration pause) throws InterruptedException {
        probePause = pause;
        reportConnectivity();
    }

    private void reportConnectivity() throws InterruptedException {
        updating.lockInterruptibly();
        try {
            Workload.Connectivity current = new Workload.Connectivity(probePause, unreachable());
            if (!current.equals(reported)) {
                workload.observe(current);
                reported = current;
            }
        } catch (RefusedException failure) {
            LOG.debug("cannot act on the overlay's links yet: {}", failure.getMessage());
        } finally {
            updating.unlock();
        }
    }

    Map<String, Boolean> links() {
        return probes.links();
    }

    List<String> unreachable() {
        return links().entrySet().stream()
                .filter(link -> !link.getValue())
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
    }

    /** Why this machine cannot be in the overlay. */
    public static Optional<String> objection(Realm realm, NodeSettings settings) {
        if (Realm.isRootless()) {
            return Optional.of("its agent is not root");
        }
        return new ContainerNeeds(realm)
                .objectionsToNetworks().stream()
                        .findFirst()
                        .or(() -> settings.device() == null ? realm.tools().objectionTo("wg") : Optional.empty());
    }

    Message.Facts facts(Offer offer, InetAddress local) throws IOException {
        boolean own = settings.device() == null;
        String address = local.isLoopbackAddress()
                ? Addresses.towards(ELSEWHERE).orElse(Addresses.plain(local))
                : Addresses.plain(local);
        updating.lock();
        try {
            return new Message.Facts(
                    Build.version(),
                    offer,
                    settings.address(),
                    address,
                    settings.port(),
                    own ? keys.current().offered() : "",
                    own ? keys.next().map(WireguardKeys.Pair::offered).orElse("") : "",
                    unreachable());
        } finally {
            updating.unlock();
        }
    }

    /** Returns when the host is as what is stored says, or has failed to be, which the networks tell as an alert. */
    public void update() throws InterruptedException {
        updating.lockInterruptibly();
        try {
            Workload.Surroundings around = workload.surroundings();
            Terms terms = around.terms();
            if (terms != null && !name.isEmpty()) {
                rotate(terms);
                networks.setOverlay(overlay(terms, around));
            }
        } catch (IOException | InvalidValueException failure) {
            LOG.warn("cannot follow the fleet's overlay: {}", failure.getMessage());
        } finally {
            updating.unlock();
        }
    }

    /** The new key is taken into use when the server has registered it, which is when the peers are told of it too. */
    private void rotate(Terms terms) throws IOException {
        Optional<WireguardKeys.Pair> next = keys.next();
        if (next.isPresent() && next.get().offered().equals(terms.key())) {
            keys.takeNext();
            workload.stir();
        } else if (next.isEmpty()
                && terms.rekey()
                && settings.device() == null
                && terms.key().equals(keys.current().offered())) {
            keys.makeNext();
            workload.stir();
        }
    }

    private Overlay overlay(Terms terms, Workload.Surroundings around) throws IOException {
        Map<String, Roster.Peer> peers = new TreeMap<>();
        Map<String, String> serving = new HashMap<>();
        List<Overlay.Distant> distant = new ArrayList<>();
        Map<String, Boolean> links = links();
        for (Roster roster : around.rosters()) {
            roster.peers().stream()
                    .filter(peer -> !peer.node().equals(name))
                    .forEach(peer -> peers.put(peer.node(), peer));
            for (Roster.Place place : roster.places()) {
                Roster.Peer peer = peers.get(place.node());
                if (peer != null) {
                    distant.add(new Overlay.Distant(
                            place.network(),
                            place.address(),
                            place.names(),
                            place.ready() && links.getOrDefault(place.node(), true),
                            place.starting()));
                }
                if (peer != null && place.ready()) {
                    serving.put(
                            peer.node(),
                            settings.device() == null
                                    ? Overlay.addressIn(peer.subnet())
                                    : Port.address(peer.address()));
                }
            }
        }
        targets = serving;
        return new Overlay(
                terms.subnet(),
                terms.pool(),
                terms.mtu() != 0 ? terms.mtu() : ownMtu(),
                settings.port(),
                settings.device() == null ? keys.current().offered() : "",
                settings.device(),
                around.projects(),
                peers.values().stream()
                        .filter(peer -> !peer.key().isEmpty())
                        .map(peer -> new Overlay.Peer(peer.key(), peer.address(), peer.port(), peer.subnet()))
                        .toList(),
                distant);
    }

    private int ownMtu() throws IOException {
        NetworkInterface device = settings.device() == null ? null : NetworkInterface.getByName(settings.device());
        return device != null ? device.getMTU() : underlayMtu - Overlay.OVERHEAD;
    }

    /** A node has its interface only while it runs a container of the fleet's, so only such peers are asked. */
    private void keepProbing() {
        try {
            do {
                Thread.sleep(probePause);
                if (probes.probe(networks.isInOverlay() ? targets : Map.of())) {
                    update();
                    workload.stir();
                }
                reportConnectivity();
            } while (!retires());
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
    }

    private synchronized boolean retires() {
        if (name.isEmpty()) {
            prober = null;
        }
        return prober == null;
    }
}
