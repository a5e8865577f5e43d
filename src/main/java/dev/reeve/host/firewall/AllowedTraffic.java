package dev.reeve.host.firewall;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The traffic that the host's firewall should allow. Reeve's tables still filter all of it. A link's name may end in
 * the wildcard {@code +}.
 *
 * @param links the links whose packets, and the replies to them, may be forwarded
 * @param bridges the links that published ports lead to; null if there are none
 */
public record AllowedTraffic(
        List<String> links,
        List<Exemption> exemptions,
        @Nullable String bridges) {
    static final AllowedTraffic NONE = new AllowedTraffic(List.of(), List.of(), null);

    /** More packets to accept. {@code matches} has iptables options. */
    public record Exemption(FilterHook hook, String matches) {}
}
