package dev.reeve.host.logs;

import dev.reeve.base.linux.Directories;
import dev.reeve.core.lifecycle.InstanceId;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Locates logs, which are stored in {@code PROJECT/SERVICE.REPLICA/} under the log directory. */
public record LogDirectories(Path root) {
    public Path of(InstanceId id) {
        return root.resolve(id.project()).resolve(id.name() + "." + id.replica());
    }

    /** Returns the instances that have a log, including instances that no longer exist. */
    public List<InstanceId> instances(String project) throws IOException {
        return Directories.list(root.resolve(project)).stream()
                .flatMap(directory -> InstanceId.parse(project + "." + directory.getFileName()).stream())
                .toList();
    }

    public void delete(String project) throws IOException {
        for (InstanceId id : instances(project)) {
            Directories.removeFlat(of(id));
        }
        Files.deleteIfExists(root.resolve(project));
    }
}
