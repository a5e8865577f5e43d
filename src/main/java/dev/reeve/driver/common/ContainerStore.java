package dev.reeve.driver.common;

import dev.reeve.base.json.DamagedFileException;
import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.Sha256;
import dev.reeve.driver.RunContext;
import dev.reeve.host.daemon.ReeveHome;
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
 * Stores what a container or microVM keeps between runs: its writable layer, and metadata that names its image and
 * volumes. The metadata is written before they are used, so that nothing deletes them while the run needs them.
 */
public final class ContainerStore {
    private static final int VERSION = 1;

    private record Metadata(int version, String user, ImagePin image, List<String> volumes, boolean microvm) {}

    /** {@code user} is {@code PROJECT/SERVICE}. */
    public record Entry(String user, ImagePin image, List<String> volumes, boolean microvm, boolean running) {}

    private final UserNamespace userNamespace;
    private final Path directory;

    public ContainerStore(UserNamespace userNamespace) {
        this.userNamespace = userNamespace;
        this.directory = userNamespace.home().state().resolve("containers");
    }

    public List<Entry> all() throws IOException {
        List<Entry> all = new ArrayList<>();
        for (Path entry : Directories.list(directory)) {
            read(entry.getFileName().toString()).ifPresent(all::add);
        }
        return all;
    }

    Optional<Entry> read(String name) throws IOException {
        return readMetadata(directory.resolve(name))
                .map(it -> new Entry(it.user(), it.image(), it.volumes(), it.microvm(), isRunning(name)));
    }

    /** A damaged file counts as missing. The goal names the same image and volumes, and the next run rewrites the file. */
    private static Optional<Metadata> readMetadata(Path entry) throws IOException {
        try {
            return StoredJson.read(entry.resolve("container.json"), VERSION, Metadata.class);
        } catch (DamagedFileException damaged) {
            return Optional.empty();
        }
    }

    /** Reads the names of a run's volumes without an agent. */
    public static List<String> volumesOf(ReeveHome home, String name) throws IOException {
        Path entry = home.state().resolve("containers", name);
        return readMetadata(entry).map(Metadata::volumes).orElse(List.of());
    }

    /** Returns true from before a run acquires anything until its cleanup has finished. */
    public boolean isRunning(String name) {
        return Files.exists(directory.resolve(name, "running"));
    }

    void end(String name) throws IOException {
        Files.deleteIfExists(directory.resolve(name, "running"));
    }

    public Path directoryOf(String name) {
        return directory.resolve(name);
    }

    void begin(RunContext run, ImagePin image, List<String> volumes) throws IOException {
        Path entry = directory.resolve(run.record().name());
        Directories.createPrivate(entry);
        Files.writeString(entry.resolve("running"), "");
        boolean microvm = run.spec().isMicrovm();
        Metadata metadata = new Metadata(VERSION, run.serviceName(), image, volumes, microvm);
        if (!readMetadata(entry).equals(Optional.of(metadata))) {
            Directories.replace(entry.resolve("container.json"), Json.write(metadata));
        }
    }

    /** Returns the writable layer's directory. As in Docker, it survives restarts but not a change of the spec. */
    public Path layerOf(RunContext run, Path imageRoot) throws IOException, InterruptedException {
        Map<String, String> declared = new TreeMap<>(run.spec().declared());
        declared.keySet().removeIf(key -> key.startsWith(ServiceSpec.SECRET_VERSION));
        Path layers = directory.resolve(run.record().name(), "layers");
        Path current = layers.resolve(
                Sha256.of(declared + " " + imageRoot.getFileName()).substring(0, 16));
        for (Path other : Directories.list(layers)) {
            if (!other.equals(current)) {
                userNamespace.remove(other);
            }
        }
        return current;
    }

    void remove(String name) throws IOException, InterruptedException {
        if (Files.exists(directoryOf(name))) {
            userNamespace.remove(directoryOf(name));
        }
    }
}
