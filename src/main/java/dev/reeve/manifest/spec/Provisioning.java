package dev.reeve.manifest.spec;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The program and files that Reeve prepares before a service starts. */
public record Provisioning(
        @Nullable InstallSpec install, @Nullable ConfigFile config, List<SecretUse> secrets) {
    Provisioning withSecrets(List<SecretUse> uses) {
        return new Provisioning(install, config, uses);
    }
}
