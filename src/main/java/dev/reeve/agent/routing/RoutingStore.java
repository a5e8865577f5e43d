package dev.reeve.agent.routing;

import dev.reeve.base.linux.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Stores the {@link RoutingState}, and next to it the rules that block every route, for the early-boot unit. */
final class RoutingStore {
    private final Path directory;
    private final RoutingNames names;
    private RoutingState stored = RoutingState.EMPTY;
    private boolean complete;

    RoutingStore(Path directory, RoutingNames names) {
        this.directory = directory;
        this.names = names;
    }

    Optional<RoutingState> load() throws IOException {
        Optional<RoutingState> book = RoutingStateFile.in(directory).load();
        stored = book.orElse(RoutingState.EMPTY);
        return book;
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
        for (Map.Entry<String, String> file : BootKillSwitch.files(blocked).entrySet()) {
            write(file.getKey(), file.getValue());
        }
        for (String family : List.of("4", "6")) {
            write(
                    "blocked.ipv" + family,
                    String.join("\n", new PolicyRouting(blocked, family.equals("6")).commands(List.of(), List.of()))
                            + "\n");
        }
        if (!state.equals(stored)) {
            RoutingStateFile.in(directory).write(state);
        }
        stored = state;
        complete = true;
    }

    /** Deletes the files once the host is clean. The state goes last, since it makes the next agent clean up. */
    void clear() throws IOException {
        for (Path other : Directories.list(directory)) {
            if (!other.equals(file()) && !Files.isDirectory(other)) {
                Files.delete(other);
            }
        }
        Directories.deleteAndSync(file());
        stored = RoutingState.EMPTY;
        complete = false;
    }

    private void write(String name, String text) throws IOException {
        Path file = directory.resolve(name);
        if (Files.notExists(file) || !Files.readString(file).equals(text)) {
            Directories.replace(file, text);
        }
    }

    private Path file() {
        return RoutingStateFile.in(directory).file();
    }
}
