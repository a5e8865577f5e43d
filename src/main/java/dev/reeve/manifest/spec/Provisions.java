package dev.reeve.manifest.spec;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** What Reeve puts in place for a service before it starts. */
public record Provisions(
        @Nullable Install install, @Nullable ConfigFile config, List<SecretUse> secrets) {
    public static final Provisions NONE = new Provisions(null, null, List.of());
}
