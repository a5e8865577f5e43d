package dev.reeve.host.volume;

import dev.reeve.base.linux.Directories;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Reports which project created a volume. Unreadable metadata means no project, so that it cannot block one. */
public record VolumeCreators(Volumes volumes, ReeveHome home) {
    /** Returns empty if the volume does not exist or was created by hand. */
    public Optional<String> of(String name) {
        return metadata(name).map(VolumeMetadata::project).filter(project -> !project.isEmpty());
    }

    /** Returns the names of a project's volumes, each mapped to whether it is anonymous. */
    public Map<String, Boolean> createdBy(String project) throws IOException {
        Map<String, Boolean> created = new TreeMap<>();
        for (Path directory : Directories.list(home.state().resolve("volumes"))) {
            String name = directory.getFileName().toString();
            metadata(name)
                    .filter(metadata -> metadata.project().equals(project))
                    .ifPresent(metadata -> created.put(name, metadata.anonymous()));
        }
        return created;
    }

    private Optional<VolumeMetadata> metadata(String name) {
        try {
            return Optional.of(volumes.metadata(name));
        } catch (IOException absentOrDamaged) {
            return Optional.empty();
        }
    }
}
