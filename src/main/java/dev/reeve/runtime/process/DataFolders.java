package dev.reeve.runtime.process;

import dev.reeve.daemon.Home;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Trees;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The data folders of one project's processes. */
public record DataFolders(Home home, String project) {
    public List<InstanceId> instances() throws IOException {
        return Folders.list(DataFolder.allOf(home, project)).stream()
                .filter(Files::isDirectory)
                .flatMap(folder -> InstanceId.parse(project + "." + folder.getFileName()).stream())
                .toList();
    }

    public boolean holdAnything() throws IOException {
        for (InstanceId id : instances()) {
            try (Stream<Path> entries = Files.list(DataFolder.of(home, id).path())) {
                if (entries.findAny().isPresent()) {
                    return true;
                }
            } catch (AccessDeniedException closedByItsService) {
                return true;
            }
        }
        return false;
    }

    public void delete(Consumer<InstanceId> deleted) throws IOException {
        for (InstanceId id : instances()) {
            Trees.remove(DataFolder.of(home, id).path());
            deleted.accept(id);
        }
        Trees.remove(DataFolder.allOf(home, project));
    }
}
