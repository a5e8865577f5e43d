package dev.reeve.manifest;

import dev.reeve.manifest.spec.SecretValue;
import org.jspecify.annotations.Nullable;

/**
 * An entry of the top-level {@code secrets}. With neither {@code file} nor {@code variable}, it is external.
 *
 * @param stored what the agent stores it as; the project's own have its name and a slash in front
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
