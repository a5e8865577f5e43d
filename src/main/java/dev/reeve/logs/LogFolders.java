package dev.reeve.logs;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.linux.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Where logs lie: {@code PROJECT/SERVICE.REPLICA/} under the log folder. */
public record LogFolders(Path root) {
    public Path of(InstanceId id) {
        return root.resolve(id.project()).resolve(id.name() + "." + id.replica());
    }

    /** Those that have a log, whether or not they still exist. */
    public List<InstanceId> instances(String project) throws IOException {
        return Folders.list(root.resolve(project)).stream()
                .flatMap(folder -> InstanceId.parse(project + "." + folder.getFileName()).stream())
                .toList();
    }

    public void delete(String project) throws IOException {
        for (InstanceId id : instances(project)) {
            Folders.removeFlat(of(id));
        }
        Files.deleteIfExists(root.resolve(project));
    }
}
