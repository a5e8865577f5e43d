package dev.reeve.driver.process;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The data directories of one project's processes. */
public record DataDirectories(ReeveHome home, String project) {
    public List<InstanceId> instances() throws IOException {
        return Directories.list(DataDirectory.allOf(home, project)).stream()
                .filter(Files::isDirectory)
                .flatMap(directory -> InstanceId.parse(project + "." + directory.getFileName()).stream())
                .toList();
    }

    public boolean holdAnything() throws IOException {
        for (InstanceId id : instances()) {
            try (Stream<Path> entries = Files.list(DataDirectory.of(home, id).path())) {
                if (entries.findAny().isPresent()) {
                    return true;
                }
            } catch (AccessDeniedException denied) {
                return true;
            }
        }
        return false;
    }

    public void delete(Consumer<InstanceId> deleted) throws IOException {
        for (InstanceId id : instances()) {
            FileTrees.remove(DataDirectory.of(home, id).path());
            deleted.accept(id);
        }
        FileTrees.remove(DataDirectory.allOf(home, project));
    }
}
