package dev.reeve.host.network;

import static java.util.stream.Collectors.toSet;

import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that is stored of networks.
 *
 * @param serial the last that went into the name of a link
 * @param overlay null on a machine that is in no fleet
 */
record NetworkLayout(
        int version,
        String bootId,
        long serial,
        List<BridgeNetwork> networks,
        List<NetworkMember> members,
        List<HostService> hostServices,
        @Nullable Overlay overlay) {
    static final int VERSION = 2;

    /** While a container of the fleet's runs. */
    Optional<Overlay> liveOverlay() {
        return Optional.ofNullable(overlay)
                .filter(_ -> liveBridges().stream().anyMatch(network -> network.project() != null));
    }

    /** The same, if its interface is Reeve's to keep. */
    Optional<Overlay> ownOverlay() {
        return liveOverlay().filter(live -> live.device() == null);
    }

    BridgeNetwork network(String name) {
        return networks.stream()
                .filter(network -> network.name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    List<NetworkMember> running() {
        return members.stream().filter(NetworkMember::runs).toList();
    }

    /** Whether another member could take its traffic: a replica, or one with the same alias. */
    boolean sharesTraffic(NetworkMember member) {
        return member.leases().stream()
                .anyMatch(lease -> namesOfOthers(member, lease.network())
                        .anyMatch(names -> !Collections.disjoint(names, lease.names())));
    }

    private Stream<List<String>> namesOfOthers(NetworkMember member, String network) {
        return Stream.concat(
                members.stream()
                        .filter(other -> !other.name().equals(member.name()))
                        .flatMap(other -> other.leaseIn(network).stream())
                        .map(NetworkMember.Lease::names),
                Optional.ofNullable(overlay).stream()
                        .flatMap(fleet -> fleet.in(network).stream())
                        .map(Overlay.Distant::names));
    }

    /** Those that have a bridge on the host. */
    List<BridgeNetwork> liveBridges() {
        Set<String> used = running().stream()
                .flatMap(member -> member.leases().stream())
                .map(NetworkMember.Lease::network)
                .collect(toSet());
        return networks.stream()
                .filter(network -> network.hasBridge() && used.contains(network.name()))
                .toList();
    }

    /** By which it reaches the host. */
    Optional<NetworkMember.Lease> towardsHost(NetworkMember member) {
        return fromOutside(member)
                .or(() -> member.leases().stream()
                        .filter(lease -> network(lease.network()).hasBridge())
                        .findFirst());
    }

    /** By which its published ports reach it. */
    Optional<NetworkMember.Lease> fromOutside(NetworkMember member) {
        return member.leases().stream()
                .filter(lease -> network(lease.network()).hasBridge()
                        && !network(lease.network()).spec().internal())
                .findFirst();
    }

    /** By which it has its default route. */
    Optional<NetworkMember.Lease> wayOut(NetworkMember member) {
        return member.leases().stream()
                .filter(lease -> !network(lease.network()).spec().internal())
                .findFirst();
    }
}
