package dev.reeve.manifest.spec;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** What Reeve puts in place for a service before it starts. */
public record Provisioning(
        @Nullable InstallSpec install, @Nullable ConfigFile config, List<SecretUse> secrets) {
    public static final Provisioning NONE = new Provisioning(null, null, List.of());
}
