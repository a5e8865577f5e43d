package dev.reeve.agent.routing;

import dev.reeve.base.json.MirroredJson;
import dev.reeve.host.daemon.ReeveHome;
import java.nio.file.Path;

/** Where the {@link RoutingState} is stored. */
public final class RoutingStateFile {
    private RoutingStateFile() {}

    /** For a look at whether it can be read. */
    public static MirroredJson<?> file(ReeveHome home) {
        return in(home.state().resolve("routing"));
    }

    static MirroredJson<RoutingState> in(Path directory) {
        return new MirroredJson<>(directory.resolve("routes.json"), RoutingState.VERSION, RoutingState.class);
    }
}
