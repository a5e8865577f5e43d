package dev.reeve.agent.routing;

import dev.reeve.base.json.MirroredJson;
import dev.reeve.base.linux.Directories;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Stores the {@link RoutingState}, and next to it the rules that block every route, for the early-boot unit. */
public final class RoutingStore {
    private final Path directory;
    private final MirroredJson<RoutingState> file;
    private final RoutingNames names;
    private RoutingState stored = RoutingState.EMPTY;
    private boolean complete;

    RoutingStore(Path directory, RoutingNames names) {
        this.directory = directory;
        this.file = fileIn(directory);
        this.names = names;
    }

    /** Returns the state's file, for the state check. */
    public static MirroredJson<?> file(ReeveHome home) {
        return fileIn(home.state().resolve("routing"));
    }

    private static MirroredJson<RoutingState> fileIn(Path directory) {
        return new MirroredJson<>(directory.resolve("routes.json"), RoutingState.VERSION, RoutingState.class);
    }

    Optional<RoutingState> load() throws IOException {
        Optional<RoutingState> loaded = file.load();
        stored = loaded.orElse(RoutingState.EMPTY);
        return loaded;
    }

    /** Returns once every file is on disk. */
    void store(RoutingState state) throws IOException {
        if (state.equals(stored) && complete) {
            return;
        }
        complete = false;
        Directories.createPrivate(directory);
        RoutingPlan blocked =
                new RoutingPlan(names, state, EffectiveRoute.of(state, _ -> Optional.empty(), Instant.now())).blocked();
        write("blocked.nft", new MarkingRules(blocked).script(Map.of()));
        for (Map.Entry<String, String> each : BootKillSwitch.files(blocked).entrySet()) {
            write(each.getKey(), each.getValue());
        }
        for (String family : List.of("4", "6")) {
            List<String> commands = new PolicyRouting(blocked, family.equals("6")).commands(List.of(), List.of());
            write("blocked.ipv" + family, String.join("\n", commands) + "\n");
        }
        if (!state.equals(stored)) {
            file.write(state);
        }
        stored = state;
        complete = true;
    }

    /** Deletes the files once the host is clean. The state goes last, since it makes the next agent clean up. */
    void clear() throws IOException {
        for (Path other : Directories.list(directory)) {
            if (!other.equals(file.file()) && !Files.isDirectory(other)) {
                Files.delete(other);
            }
        }
        Directories.deleteAndSync(file.file());
        stored = RoutingState.EMPTY;
        complete = false;
    }

    private void write(String name, String text) throws IOException {
        Path path = directory.resolve(name);
        if (Files.notExists(path) || !Files.readString(path).equals(text)) {
            Directories.replace(path, text);
        }
    }
}
