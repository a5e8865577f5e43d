package dev.reeve.driver.common;

import dev.reeve.base.json.DamagedFileException;
import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.Sha256;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.shim.RunContext;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.ImagePin;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * What each container or microVM keeps between its runs: its writable layer, and a note of the image and volumes that it has. The
 * note is written before any of those is used, so that none can be removed under it.
 */
public final class ContainerStore {
    private static final int VERSION = 1;

    private record Note(int version, String user, ImagePin image, List<String> volumes, boolean microvm) {}

    /** {@code user} is {@code PROJECT/SERVICE}. */
    public record Tenancy(String user, ImagePin image, List<String> volumes, boolean microvm, boolean running) {}

    private final UserNamespace userNamespace;
    private final Path directory;

    public ContainerStore(UserNamespace userNamespace) {
        this.userNamespace = userNamespace;
        this.directory = userNamespace.facilities().home().state().resolve("containers");
    }

    public List<Tenancy> all() throws IOException {
        List<Tenancy> all = new ArrayList<>();
        for (Path place : Directories.list(directory)) {
            read(place.getFileName().toString()).ifPresent(all::add);
        }
        return all;
    }

    Optional<Tenancy> read(String name) throws IOException {
        return note(name)
                .map(note -> new Tenancy(note.user(), note.image(), note.volumes(), note.microvm(), isRunning(name)));
    }

    private Optional<Note> note(String name) throws IOException {
        return noteIn(directory.resolve(name));
    }

    /** A damaged one counts as none. The goal tells of the same image and volumes, and the next run writes it again. */
    private static Optional<Note> noteIn(Path place) throws IOException {
        try {
            return StoredJson.read(place.resolve("container.json"), VERSION, Note.class);
        } catch (DamagedFileException damaged) {
            return Optional.empty();
        }
    }

    /** For when no agent runs. */
    public static List<String> volumesOf(ReeveHome home, String name) throws IOException {
        return noteIn(home.state().resolve("containers", name))
                .map(Note::volumes)
                .orElse(List.of());
    }

    /** From before a run is given anything until all of it has been cleared away. */
    public boolean isRunning(String name) {
        return Files.exists(directory.resolve(name, "running"));
    }

    void end(String name) throws IOException {
        Files.deleteIfExists(directory.resolve(name, "running"));
    }

    boolean exists(String name) {
        return Files.exists(directory.resolve(name));
    }

    public Path directoryOf(String name) {
        return directory.resolve(name);
    }

    void begin(RunContext stage, ImagePin image, List<String> volumes) throws IOException {
        Directories.createPrivate(directory.resolve(stage.note().name()));
        Files.writeString(directory.resolve(stage.note().name(), "running"), "");
        Note note = new Note(
                VERSION,
                stage.id().project() + "/" + stage.id().name(),
                image,
                volumes,
                stage.spec().isMicrovm());
        if (!note(stage.note().name()).equals(Optional.of(note))) {
            Directories.replace(directory.resolve(stage.note().name(), "container.json"), Json.write(note));
        }
    }

    /** The place for its writable layer. As in Docker, that lasts through restarts, and is new when the service has changed. */
    public Path layerOf(RunContext stage, Path imageRoot) throws IOException, InterruptedException {
        Map<String, String> declared = new TreeMap<>(stage.spec().declared());
        declared.keySet().removeIf(key -> key.startsWith(ServiceSpec.SECRET_VERSION));
        Path layers = directory.resolve(stage.note().name(), "layers");
        Path own = layers.resolve(
                Sha256.of(declared + " " + imageRoot.getFileName()).substring(0, 16));
        for (Path other : Directories.list(layers)) {
            if (!other.equals(own)) {
                userNamespace.remove(other);
            }
        }
        return own;
    }

    void remove(String name) throws IOException, InterruptedException {
        userNamespace.remove(directory.resolve(name));
    }
}
