package dev.reeve.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.reeve.base.value.Values;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A route as its user sees it. */
public record RouteInfo(
        String project,
        String name,
        String via,
        List<String> devices,
        RouteState state,
        @Nullable String reason,

        @JsonPropertyDescription("Whether its schedule, or a pause or resume, has it switched on.")
        boolean on,

        @Nullable Instant nextChange,
        @Nullable Instant lastActivation,

        @JsonPropertyDescription("Through its service since the machine booted, like received_bytes.")
        long sentBytes,

        long receivedBytes,
        Gateway gateway) {

    public record Gateway(
            @JsonPropertyDescription("hev-socks5-tunnel or redsocks.")
            String helper,

            String link,
            String address,

            @JsonPropertyDescription("Also the number of its routing table.")
            int mark,

            @Nullable Vlan vlan) {}

    public record Vlan(String link, String parent, int id, String subnet) {}

    /** Such as "blocked (tor is unhealthy)". */
    public String describe() {
        return (state == RouteState.ROUTED ? "through " + via : Values.name(state))
                + (reason == null ? "" : " (" + reason + ")");
    }
}
