package dev.reeve.runtime.shim;

import dev.reeve.linux.Account;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Self;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** Whose a run's files are. */
public record Owner(int uid, int gid) {
    public static final Owner ROOT = new Owner(0, 0);

    public static Owner agent() {
        return new Owner(Self.uid(), Self.gid());
    }

    /** Only a root agent changes user or group. */
    public static Owner of(Optional<Account> account) {
        return account.filter(_ -> Self.uid() == 0)
                .map(it -> new Owner(it.uid(), it.gid()))
                .orElseGet(Owner::agent);
    }

    public void take(Path file, int mode) throws IOException {
        Folders.assign(file, uid, gid, mode);
    }
}
