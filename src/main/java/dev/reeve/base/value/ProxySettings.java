package dev.reeve.base.value;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The proxy in {@code agent.yaml}, or null to use the variables, and its exceptions, as in {@code NO_PROXY}. */
public record ProxySettings(@Nullable ProxyUrl url, List<String> noProxy) {
    public static final ProxySettings NONE = new ProxySettings(null, List.of());
}
