package dev.reeve.agent.node;

import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Path;

/** The file that makes a machine a fleet's node, for those that only ask whether it is there and can be read. */
public final class NodeIdentityFile {
    private NodeIdentityFile() {}

    public static Path file(ReeveHome home) {
        return NodeIdentity.file(home);
    }

    /** Throws if it is damaged, or of a newer format. */
    public static boolean isPresent(ReeveHome home) throws IOException {
        return NodeIdentity.read(home).isPresent();
    }
}
