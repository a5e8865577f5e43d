package dev.reeve.cli;

import dev.reeve.driver.container.AppArmor;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.shim.UserNamespaceRestriction;

/** The AppArmor profiles that root loads for a non-root agent. Each uses its own ABI, so each needs its own file. */
public enum AppArmorProfile {
    CONTAINER,
    USERNS;

    public String source(BuildDirectory build) {
        return switch (this) {
            case CONTAINER -> AppArmor.source();
            case USERNS -> UserNamespaceRestriction.profileFor(build.shim());
        };
    }
}
