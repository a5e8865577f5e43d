package dev.reeve.driver.process;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.driver.FileOwner;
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
        return Directories.list(root()).stream()
                .filter(Files::isDirectory)
                .flatMap(directory -> InstanceId.parse(project + "." + directory.getFileName()).stream())
                .toList();
    }

    public boolean holdAnything() throws IOException {
        for (InstanceId id : instances()) {
            try (Stream<Path> entries = Files.list(of(id))) {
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
            FileTrees.remove(of(id));
            deleted.accept(id);
        }
        FileTrees.remove(root());
    }

    Path of(InstanceId id) {
        return root().resolve(id.name() + "." + id.replica());
    }

    private Path root() {
        return home.state().resolve("data").resolve(project);
    }

    /**
     * Creates a data directory, and records its owner in a file next to it. Ownership is reset only when the service's
     * user has changed, which preserves any owners that the service has set itself. Without {@code mayChangeOwner}, a
     * changed user is an error.
     */
    static void create(Path path, FileOwner owner, boolean mayChangeOwner) throws IOException {
        Path ownerFile = path.resolveSibling("." + path.getFileName() + ".owner");
        String wanted = owner.uid() + ":" + owner.gid();
        boolean existed = Files.exists(path);
        Directories.createPrivate(path);
        boolean hasOwner = existed && Files.exists(ownerFile);
        if (CurrentProcess.uid() != 0
                || (hasOwner && Files.readString(ownerFile).equals(wanted))) {
            return;
        }
        if (existed && !mayChangeOwner) {
            throw new IOException(
                    "the data directory is not owned by the user that the manifest now names; run `reeve up` first");
        }
        FileTrees.changeOwner(path, owner.uid(), owner.gid());
        Files.writeString(ownerFile, wanted);
    }
}
