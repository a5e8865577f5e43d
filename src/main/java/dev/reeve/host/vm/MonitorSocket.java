package dev.reeve.host.vm;

import dev.reeve.base.linux.Directories;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalInt;

/**
 * The way into a machine that runs: its monitor's socket.
 *
 * @param directory the run's own
 */
public record MonitorSocket(Path directory) {
    /** The guest's init, as its own children find it. */
    public static final String INIT = "/proc/self/exe";

    /** systemd leaves this range of users unused. */
    private static final int FIRST_USER = 0x7000_0000;

    private static final int USERS = 0x0ffe_0000;
    private static final int NOBODY = 65_534;

    public Path socket() {
        return directory.resolve("gate");
    }

    /** Whom its VMM and its monitor run as: under root, a user that only this run has. */
    public OptionalInt user(UserNamespace userNamespace) {
        if (UserNamespace.isRootless()) {
            return userNamespace.hasManyUsers() ? OptionalInt.of(NOBODY) : OptionalInt.empty();
        }
        return OptionalInt.of(
                FIRST_USER + Math.floorMod(directory.getFileName().toString().hashCode(), USERS));
    }

    /** A request for the host's shim, whose command stands in for {@code command} in the guest. */
    ShimRequest enter(UserNamespace userNamespace, BuildDirectory build, ShimRequest command) throws IOException {
        Path own = directory.resolve("exec-" + LaunchRecord.newToken());
        Directories.createAnew(own);
        GuestScript plan = new GuestScript().add("jail", own);
        if (!UserNamespace.isRootless()) {
            plan.add("user", user(userNamespace).orElseThrow());
        }
        return standIn(build, "enter", plan, command, own, new ShimRequest());
    }

    /** The plan may hold secrets, and the monitor deletes it. */
    ShimRequest standIn(
            BuildDirectory build, String mode, GuestScript plan, ShimRequest command, Path place, ShimRequest request)
            throws IOException {
        plan.add("gate", socket()).add("complaints", place.resolve("complaint")).add("command", command.encode());
        Path file = Files.write(place.resolve("plan"), plan.encode());
        return request.running(List.of(build.monitor().toString(), mode, file.toString()), "/")
                .standingInFor(command, place);
    }
}
