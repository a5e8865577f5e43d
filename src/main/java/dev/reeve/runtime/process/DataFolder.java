package dev.reeve.runtime.process;

import dev.reeve.daemon.Home;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Self;
import dev.reeve.linux.Trees;
import dev.reeve.runtime.shim.Owner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A folder for a service to keep things in. Beside it, a file says whom it was last given to. */
record DataFolder(Path path) {
    static Path allOf(Home home, String project) {
        return home.state().resolve("data").resolve(project);
    }

    static DataFolder of(Home home, InstanceId id) {
        return new DataFolder(allOf(home, id.project()).resolve(id.name() + "." + id.replica()));
    }

    /**
     * It changes hands only when the service's user has changed, so the owners that the service itself has set are
     * kept. Without {@code mayChangeHands}, that is refused.
     */
    void make(Owner owner, boolean mayChangeHands) throws IOException {
        Path note = path.resolveSibling("." + path.getFileName() + ".owner");
        String wanted = owner.uid() + ":" + owner.gid();
        boolean existed = Files.exists(path);
        Folders.createPrivate(path);
        if (Self.uid() != 0
                || (existed && Files.exists(note) && Files.readString(note).equals(wanted))) {
            return;
        }
        if (existed && !mayChangeHands) {
            throw new IOException(
                    "the data folder belongs to another user than the manifest now names; run `reeve up` first");
        }
        Trees.giveTo(path, owner.uid(), owner.gid());
        Files.writeString(note, wanted);
    }
}
