package dev.reeve.api;

import static java.util.Objects.requireNonNull;

import dev.reeve.agent.routing.EffectiveRoute;
import dev.reeve.agent.routing.GatewayAllocation;
import dev.reeve.agent.routing.RoutingNames;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.GatewaySpec;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A route as its user sees it.
 *
 * @param on whether its schedule, or a pause or resume, has it on
 * @param sentBytes through its service since the machine booted, as is {@code receivedBytes}
 */
public record RouteInfo(
        String project,
        String name,
        String via,
        List<String> devices,
        RouteState state,
        @Nullable String reason,
        boolean on,
        @Nullable Instant nextChange,
        @Nullable Instant lastActivation,
        long sentBytes,
        long receivedBytes,
        Way gateway) {
    /** {@code mark} is also the number of its routing table. */
    public record Way(
            String helper,
            String link,
            String address,
            int mark,
            @Nullable Vlan vlan) {}

    public record Vlan(String link, String parent, int id, String subnet) {}

    /** Such as "blocked (tor is unhealthy)". */
    public String describe() {
        return (state == RouteState.ROUTED ? "through " + via : Values.name(state))
                + (reason == null ? "" : " (" + reason + ")");
    }

    public static RouteInfo of(EffectiveRoute lane, GatewaySpec gateway, RoutingNames names, long sent, long received) {
        GatewayAllocation allocation = lane.allocation();
        GatewaySpec.Vlan vlan = allocation.vlan();
        return new RouteInfo(
                lane.project(),
                lane.route().name(),
                lane.route().via(),
                lane.route().devices().stream().map(Object::toString).toList(),
                lane.state(),
                lane.reason().isEmpty() ? null : lane.reason(),
                lane.note().on(),
                lane.until(),
                lane.note().lastActivation(),
                sent,
                received,
                new Way(
                        requireNonNull(gateway.helper()).program(),
                        names.tunnel(allocation),
                        names.address(allocation),
                        names.number(allocation),
                        vlan == null
                                ? null
                                : new Vlan(
                                        names.vlan(allocation),
                                        vlan.parent(),
                                        vlan.id(),
                                        allocation.vlanSubnet().toString())));
    }
}
