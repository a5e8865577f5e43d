package dev.reeve.base.linux;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Reads the parts of the kernel's AppArmor policy that are visible to every user. */
public final class AppArmorPolicy {
    private static final Path ENABLED = Path.of("/sys/module/apparmor/parameters/enabled");

    /** Each profile has a directory here, {@code NAME.NUMBER}. Only root can read the shorter list in {@code profiles}. */
    private static final Path LOADED = Path.of("/sys/kernel/security/apparmor/policy/profiles");

    private AppArmorPolicy() {}

    /** Whether the kernel has AppArmor, and this process can see its policy. */
    public static boolean isEnabled() throws IOException {
        return Files.isReadable(LOADED)
                && Files.isReadable(ENABLED)
                && Files.readString(ENABLED).startsWith("Y");
    }

    /** Whether a profile is loaded. Call it only if {@link #isEnabled} is true. */
    public static boolean isLoaded(String profile) throws IOException {
        // The kernel replaces other characters when it names the directory, so such a name needs a full search.
        String prefix = profile.matches("[\\w.-]+") ? profile + "." : "";
        for (Path directory : Directories.list(LOADED)) {
            try {
                if (directory.getFileName().toString().startsWith(prefix)
                        && Files.readString(directory.resolve("name")).strip().equals(profile)) {
                    return true;
                }
            } catch (NoSuchFileException unloadedMeanwhile) {
                // Another directory may still have this profile.
            }
        }
        return false;
    }
}
