package dev.reeve.base.value;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The part of {@code agent.yaml} about the proxy for downloads.
 *
 * @param url null to use the environment variables
 * @param noProxy the hosts that are reached directly, as in {@code NO_PROXY}
 */
public record ProxySettings(@Nullable ProxyUrl url, List<String> noProxy) {
    public static final ProxySettings NONE = new ProxySettings(null, List.of());
}
