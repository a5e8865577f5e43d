package dev.reeve.host.network;

import static java.util.stream.Collectors.toSet;

import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All stored state of the agent's networks.
 *
 * @param serial the last number that was used in a link's name
 * @param overlay null on a machine that is not in a fleet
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

    static NetworkLayout empty(String bootId) {
        return new NetworkLayout(VERSION, bootId, 0, List.of(), List.of(), List.of(), null);
    }

    /** Returns the overlay if a container of the fleet is running. */
    Optional<Overlay> liveOverlay() {
        return Optional.ofNullable(overlay)
                .filter(_ -> liveBridges().stream().anyMatch(network -> network.project() != null));
    }

    /** Like {@link #liveOverlay}, but only if Reeve manages the overlay's interface. */
    Optional<Overlay> managedOverlay() {
        return liveOverlay().filter(live -> live.device() == null);
    }

    BridgeNetwork network(String name) {
        return networks.stream()
                .filter(network -> network.name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    Optional<NetworkMember> member(String name) {
        return members.stream().filter(member -> member.name().equals(name)).findFirst();
    }

    List<NetworkMember> running() {
        return members.stream().filter(NetworkMember::isRunning).toList();
    }

    /** Returns true if another member could take its traffic: a replica, or a member with the same alias. */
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
                        .flatMap(fleet -> fleet.remoteMembersIn(network).stream())
                        .map(Overlay.RemoteMember::names));
    }

    /** Returns the bridge networks that have a running member. Only those exist on the host. */
    List<BridgeNetwork> liveBridges() {
        Set<String> used = running().stream()
                .flatMap(member -> member.leases().stream())
                .map(NetworkMember.Lease::network)
                .collect(toSet());
        return networks.stream()
                .filter(network -> network.hasBridge() && used.contains(network.name()))
                .toList();
    }

    /** Returns the lease through which the member reaches the host. */
    Optional<NetworkMember.Lease> hostLease(NetworkMember member) {
        return inboundLease(member)
                .or(() -> member.leases().stream()
                        .filter(lease -> network(lease.network()).hasBridge())
                        .findFirst());
    }

    /** Returns the lease through which published ports reach the member. */
    Optional<NetworkMember.Lease> inboundLease(NetworkMember member) {
        return member.leases().stream()
                .filter(lease -> network(lease.network()).hasBridge()
                        && !network(lease.network()).spec().internal())
                .findFirst();
    }

    /** Returns the lease that has the member's default route. */
    Optional<NetworkMember.Lease> outboundLease(NetworkMember member) {
        return member.leases().stream()
                .filter(lease -> !network(lease.network()).spec().internal())
                .findFirst();
    }
}
