package dev.reeve.driver;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.UserAccount;
import dev.reeve.manifest.spec.SecretUse;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** The owner of a file that is created for a run. */
public record FileOwner(int uid, int gid) {
    public static final FileOwner ROOT = new FileOwner(0, 0);

    public static FileOwner agent() {
        return new FileOwner(CurrentProcess.uid(), CurrentProcess.gid());
    }

    /** Returns the account's IDs if the agent runs as root, and otherwise the agent's. */
    public static FileOwner of(Optional<UserAccount> account) {
        return account.filter(_ -> CurrentProcess.uid() == 0)
                .map(it -> new FileOwner(it.uid(), it.gid()))
                .orElseGet(FileOwner::agent);
    }

    /** Applies the owner and group that a secret declares, if it declares them. */
    public FileOwner unlessSetBy(SecretUse use) {
        return new FileOwner(requireNonNullElse(use.uid(), uid), requireNonNullElse(use.gid(), gid));
    }

    public void assign(Path file, int mode) throws IOException {
        Directories.setOwnerAndMode(file, uid, gid, mode);
    }
}
