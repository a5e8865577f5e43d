package dev.reeve.cli;

import dev.reeve.base.value.Values;
import dev.reeve.driver.container.AppArmor;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.shim.UserNamespaceRestriction;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The AppArmor profiles that root loads for a plain user's agent. They are for different ABIs, so each has a file. */
public enum AppArmorProfile {
    CONTAINER,
    USERNS;

    /** For {@code scripts/package}. Takes the directory that the build will be installed in, and the one to write to. */
    public static void main(String[] arguments) throws IOException {
        Path target = Files.createDirectories(Path.of(arguments[1]));
        for (AppArmorProfile profile : values()) {
            Files.writeString(
                    target.resolve("reeve-" + Values.name(profile)),
                    profile.source(new BuildDirectory(Path.of(arguments[0]))));
        }
    }

    String source(BuildDirectory build) {
        return switch (this) {
            case CONTAINER -> AppArmor.source();
            case USERNS -> UserNamespaceRestriction.profileFor(build.shim());
        };
    }
}
