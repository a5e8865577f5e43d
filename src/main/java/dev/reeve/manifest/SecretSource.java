package dev.reeve.manifest;

import dev.reeve.manifest.spec.SecretValue;
import org.jspecify.annotations.Nullable;

/**
 * An entry of the top-level {@code secrets}. With neither {@code file} nor {@code variable}, it is external.
 *
 * @param stored the name that the agent stores it under: {@code PROJECT/NAME} unless it is external
 * @param value null for an external one
 */
public record SecretSource(
        String stored,
        @Nullable String file,
        @Nullable String variable,
        @Nullable SecretValue value) {
    public static boolean isExternal(String stored) {
        return !stored.contains("/");
    }
}
