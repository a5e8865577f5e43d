package dev.reeve.agent.node;

import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Path;

/** Lets other packages check the node's identity file without access to its private key. */
public final class NodeIdentityFile {
    private NodeIdentityFile() {}

    public static Path file(ReeveHome home) {
        return NodeIdentity.file(home);
    }

    /** Returns true if the file exists. Throws if it is damaged or has a newer format. */
    public static boolean isPresent(ReeveHome home) throws IOException {
        return NodeIdentity.read(home).isPresent();
    }
}
