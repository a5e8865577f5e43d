package dev.reeve.base.linux;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** What any user can read of the kernel's AppArmor policy. */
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

    /** Call only if it is enabled. */
    public static boolean isLoaded(String profile) throws IOException {
        // The kernel changes any other character of a name when it names the directory.
        String prefix = profile.matches("[\\w.-]+") ? profile + "." : "";
        for (Path directory : Directories.list(LOADED)) {
            try {
                if (directory.getFileName().toString().startsWith(prefix)
                        && Files.readString(directory.resolve("name")).strip().equals(profile)) {
                    return true;
                }
            } catch (NoSuchFileException unloadedMeanwhile) {
                // Another may have the name.
            }
        }
        return false;
    }
}
