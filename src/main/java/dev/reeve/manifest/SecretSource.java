package dev.reeve.manifest;

import dev.reeve.manifest.spec.SecretValue;
import org.jspecify.annotations.Nullable;

/** A top-level secret, {@code stored} as {@code PROJECT/NAME}. An external one has no prefix, source or value. */
public record SecretSource(
        String stored,
        @Nullable String file,
        @Nullable String variable,
        @Nullable SecretValue value) {
    public static boolean isExternal(String stored) {
        return !stored.contains("/");
    }
}
