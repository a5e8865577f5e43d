package dev.reeve.node;

import dev.reeve.daemon.Home;
import java.io.IOException;
import java.nio.file.Path;

/** The file that makes a machine a fleet's node, for those that only ask whether it is there and can be read. */
public final class StoredIdentity {
    private StoredIdentity() {}

    public static Path file(Home home) {
        return Identity.file(home);
    }

    /** Throws if it is damaged, or of a newer format. */
    public static boolean isPresent(Home home) throws IOException {
        return Identity.read(home).isPresent();
    }
}
