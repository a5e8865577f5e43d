package dev.reeve.driver.process;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.shim.FileOwner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A directory for a service to keep things in. Beside it, a file says whom it was last given to. */
record DataDirectory(Path path) {
    static Path allOf(ReeveHome home, String project) {
        return home.state().resolve("data").resolve(project);
    }

    static DataDirectory of(ReeveHome home, InstanceId id) {
        return new DataDirectory(allOf(home, id.project()).resolve(id.name() + "." + id.replica()));
    }

    /**
     * It changes hands only when the service's user has changed, so the owners that the service itself has set are
     * kept. Without {@code mayChangeHands}, that is refused.
     */
    void make(FileOwner owner, boolean mayChangeHands) throws IOException {
        Path note = path.resolveSibling("." + path.getFileName() + ".owner");
        String wanted = owner.uid() + ":" + owner.gid();
        boolean existed = Files.exists(path);
        Directories.createPrivate(path);
        if (CurrentProcess.uid() != 0
                || (existed && Files.exists(note) && Files.readString(note).equals(wanted))) {
            return;
        }
        if (existed && !mayChangeHands) {
            throw new IOException(
                    "the data directory belongs to another user than the manifest now names; run `reeve up` first");
        }
        FileTrees.giveTo(path, owner.uid(), owner.gid());
        Files.writeString(note, wanted);
    }
}
