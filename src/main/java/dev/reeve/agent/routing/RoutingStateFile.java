package dev.reeve.agent.routing;

import dev.reeve.base.json.MirroredJson;
import dev.reeve.host.daemon.ReeveHome;
import java.nio.file.Path;

/** Locates the stored {@link RoutingState}. */
public final class RoutingStateFile {
    private RoutingStateFile() {}

    /** Returns the file, for the state check. */
    public static MirroredJson<?> file(ReeveHome home) {
        return in(home.state().resolve("routing"));
    }

    static MirroredJson<RoutingState> in(Path directory) {
        return new MirroredJson<>(directory.resolve("routes.json"), RoutingState.VERSION, RoutingState.class);
    }
}
