package dev.reeve.host.shim;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.UserAccount;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** Whose a run's files are. */
public record FileOwner(int uid, int gid) {
    public static final FileOwner ROOT = new FileOwner(0, 0);

    public static FileOwner agent() {
        return new FileOwner(CurrentProcess.uid(), CurrentProcess.gid());
    }

    /** Only a root agent changes user or group. */
    public static FileOwner of(Optional<UserAccount> account) {
        return account.filter(_ -> CurrentProcess.uid() == 0)
                .map(it -> new FileOwner(it.uid(), it.gid()))
                .orElseGet(FileOwner::agent);
    }

    public void take(Path file, int mode) throws IOException {
        Directories.assign(file, uid, gid, mode);
    }
}
