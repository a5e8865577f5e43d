package dev.reeve.vm;

import dev.reeve.daemon.Build;
import dev.reeve.linux.Folders;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.shim.RunNote;
import dev.reeve.runtime.shim.ShimRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalInt;

/**
 * The way into a machine that runs: its monitor's socket.
 *
 * @param folder the run's own
 */
public record Gate(Path folder) {
    /** The guest's init, as its own children find it. */
    public static final String INIT = "/proc/self/exe";

    /** systemd leaves this range of users unused. */
    private static final int FIRST_USER = 0x7000_0000;

    private static final int USERS = 0x0ffe_0000;
    private static final int NOBODY = 65_534;

    public Path socket() {
        return folder.resolve("gate");
    }

    /** Whom its VMM and its monitor run as: under root, a user that only this run has. */
    public OptionalInt user(Realm realm) {
        if (Realm.isRootless()) {
            return realm.hasManyUsers() ? OptionalInt.of(NOBODY) : OptionalInt.empty();
        }
        return OptionalInt.of(
                FIRST_USER + Math.floorMod(folder.getFileName().toString().hashCode(), USERS));
    }

    /** A request for the host's shim, whose command stands in for {@code command} in the guest. */
    ShimRequest enter(Realm realm, Build build, ShimRequest command) throws IOException {
        Path own = folder.resolve("exec-" + RunNote.newToken());
        Folders.createAnew(own);
        Script plan = new Script().add("jail", own);
        if (!Realm.isRootless()) {
            plan.add("user", user(realm).orElseThrow());
        }
        return standIn(build, "enter", plan, command, own, new ShimRequest());
    }

    /** The plan may hold secrets, and the monitor deletes it. */
    ShimRequest standIn(Build build, String mode, Script plan, ShimRequest command, Path place, ShimRequest request)
            throws IOException {
        plan.add("gate", socket()).add("complaints", place.resolve("complaint")).add("command", command.encode());
        Path file = Files.write(place.resolve("plan"), plan.encode());
        return request.running(List.of(build.monitor().toString(), mode, file.toString()), "/")
                .standingInFor(command, place);
    }
}
