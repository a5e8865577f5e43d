package dev.reeve.runtime.tenant;

import dev.reeve.daemon.Home;
import dev.reeve.download.Sha256;
import dev.reeve.json.DamagedFileException;
import dev.reeve.json.Json;
import dev.reeve.json.StoredJson;
import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.ImagePin;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.shim.Stage;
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
public final class Tenancies {
    private static final int VERSION = 1;

    private record Note(int version, String user, ImagePin image, List<String> volumes, boolean microvm) {}

    /** {@code user} is {@code PROJECT/SERVICE}. */
    public record Tenancy(String user, ImagePin image, List<String> volumes, boolean microvm, boolean running) {}

    private final Realm realm;
    private final Path folder;

    public Tenancies(Realm realm) {
        this.realm = realm;
        this.folder = realm.facilities().home().state().resolve("containers");
    }

    public List<Tenancy> all() throws IOException {
        List<Tenancy> all = new ArrayList<>();
        for (Path place : Folders.list(folder)) {
            read(place.getFileName().toString()).ifPresent(all::add);
        }
        return all;
    }

    Optional<Tenancy> read(String name) throws IOException {
        return note(name)
                .map(note -> new Tenancy(note.user(), note.image(), note.volumes(), note.microvm(), isRunning(name)));
    }

    private Optional<Note> note(String name) throws IOException {
        return noteIn(folder.resolve(name));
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
    public static List<String> volumesOf(Home home, String name) throws IOException {
        return noteIn(home.state().resolve("containers", name))
                .map(Note::volumes)
                .orElse(List.of());
    }

    /** From before a run is given anything until all of it has been cleared away. */
    public boolean isRunning(String name) {
        return Files.exists(folder.resolve(name, "running"));
    }

    void end(String name) throws IOException {
        Files.deleteIfExists(folder.resolve(name, "running"));
    }

    boolean exists(String name) {
        return Files.exists(folder.resolve(name));
    }

    public Path folderOf(String name) {
        return folder.resolve(name);
    }

    void begin(Stage stage, ImagePin image, List<String> volumes) throws IOException {
        Folders.createPrivate(folder.resolve(stage.note().name()));
        Files.writeString(folder.resolve(stage.note().name(), "running"), "");
        Note note = new Note(
                VERSION,
                stage.id().project() + "/" + stage.id().name(),
                image,
                volumes,
                stage.spec().isMicrovm());
        if (!note(stage.note().name()).equals(Optional.of(note))) {
            Folders.replace(folder.resolve(stage.note().name(), "container.json"), Json.write(note));
        }
    }

    /** The place for its writable layer. As in Docker, that lasts through restarts, and is new when the service has changed. */
    public Path layerOf(Stage stage, Path imageRoot) throws IOException, InterruptedException {
        Map<String, String> declared = new TreeMap<>(stage.spec().declared());
        declared.keySet().removeIf(key -> key.startsWith(ServiceSpec.SECRET_VERSION));
        Path layers = folder.resolve(stage.note().name(), "layers");
        Path own = layers.resolve(
                Sha256.of(declared + " " + imageRoot.getFileName()).substring(0, 16));
        for (Path other : Folders.list(layers)) {
            if (!other.equals(own)) {
                realm.remove(other);
            }
        }
        return own;
    }

    void remove(String name) throws IOException, InterruptedException {
        realm.remove(folder.resolve(name));
    }
}
