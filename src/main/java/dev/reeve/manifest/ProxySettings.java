package dev.reeve.manifest;

import dev.reeve.base.value.ProxyUrl;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The part of {@code agent.yaml} about the proxy for downloads.
 *
 * @param url null to go by the environment
 * @param noProxy the hosts that are reached directly, as in {@code NO_PROXY}
 */
public record ProxySettings(@Nullable ProxyUrl url, List<String> noProxy) {
    public static final ProxySettings NONE = new ProxySettings(null, List.of());

    static ProxySettings read(YamlFields install) {
        return new ProxySettings(
                install.get("proxy", ProxyUrl::parse).orElse(null), install.each("no_proxy", String::strip));
    }
}
