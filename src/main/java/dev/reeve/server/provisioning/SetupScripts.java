package dev.reeve.server.provisioning;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.archive.BundledFiles;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** The shell scripts among this package's resources. */
public final class SetupScripts {
    private SetupScripts() {}

    /** Unpacks the tarball on its input below the directory {@code $1}, and links {@code reeve} into {@code $2}. */
    public static String install() {
        return read("install.sh");
    }

    /** As one word for a POSIX shell. */
    public static String quote(String word) {
        return word.matches("[\\w./:@-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
    }

    static String read(String name) {
            return BundledFiles.read(SetupScripts.class, name);
    }
}
