package dev.reeve.host.firewall;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the host's firewall is to let through. Reeve's own tables still filter all of it. A link's name may end in
 * {@code +}, which matches any ending.
 *
 * @param links those whose packets may be forwarded, and answered
 * @param bridges the links that published ports lead to; null if there are none
 */
public record AllowedTraffic(
        List<String> links,
        List<Exemption> exemptions,
        @Nullable String bridges) {
    static final AllowedTraffic NONE = new AllowedTraffic(List.of(), List.of(), null);

    /** Further packets to accept, as options of iptables. */
    public record Exemption(FilterHook hook, String matches) {}
}
