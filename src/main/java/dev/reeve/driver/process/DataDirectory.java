package dev.reeve.driver.process;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.driver.FileOwner;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The directory in which a process keeps its data. A file next to it records the owner that Reeve last gave it. */
record DataDirectory(Path path) {
    static Path allOf(ReeveHome home, String project) {
        return home.state().resolve("data").resolve(project);
    }

    static DataDirectory of(ReeveHome home, InstanceId id) {
        return new DataDirectory(allOf(home, id.project()).resolve(id.name() + "." + id.replica()));
    }

    /**
     * Creates the directory. Ownership is reset only when the service's user has changed, which preserves any owners
     * that the service has set itself. Without {@code mayChangeOwner}, a changed user is an error.
     */
    void create(FileOwner owner, boolean mayChangeOwner) throws IOException {
        Path ownerFile = path.resolveSibling("." + path.getFileName() + ".owner");
        String wanted = owner.uid() + ":" + owner.gid();
        boolean existed = Files.exists(path);
        Directories.createPrivate(path);
        if (CurrentProcess.uid() != 0
                || (existed
                        && Files.exists(ownerFile)
                        && Files.readString(ownerFile).equals(wanted))) {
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
