package dev.reeve.server.provisioning;

import dev.reeve.base.archive.BundledFiles;

/** The shell scripts among this package's resources. */
public final class SetupScripts {
    private SetupScripts() {}

    /** Unpacks the tarball on its input below the directory {@code $1}, and links {@code reeve} into {@code $2}. */
    public static String install() {
        return read("install.sh");
    }

    static String read(String name) {
        return BundledFiles.read(SetupScripts.class, name);
    }
}
