package dev.reeve.host.vm;

import dev.reeve.base.linux.Directories;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.LaunchTarget;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalInt;

/** The socket in a run's private directory through which the host reaches the monitor of its microVM. */
public record MonitorSocket(Path directory) {

    /** systemd leaves this range of UIDs unused. */
    private static final int FIRST_USER = 0x7000_0000;

    private static final int USERS = 0x0ffe_0000;
    private static final int NOBODY = 65_534;

    public Path socket() {
        return directory.resolve("gate");
    }

    /** Returns the UID of the VMM and the monitor. With a root agent, each run has a different one. */
    public OptionalInt user(UserNamespace userNamespace) {
        if (UserNamespace.isRootless()) {
            return userNamespace.hasManyUsers() ? OptionalInt.of(NOBODY) : OptionalInt.empty();
        }
        return OptionalInt.of(
                FIRST_USER + Math.floorMod(directory.getFileName().toString().hashCode(), USERS));
    }

    /** Returns the host-side request that runs {@code command} in the guest. */
    ShimRequest enter(UserNamespace userNamespace, BuildDirectory build, ShimRequest command) throws IOException {
        Path handover = directory.resolve("exec-" + LaunchRecord.newToken());
        Directories.createExclusive(handover);
        GuestScript plan = new GuestScript().add("jail", handover);
        if (!UserNamespace.isRootless()) {
            plan.add("user", user(userNamespace).orElseThrow());
        }
        return monitorRequest(build.monitor(), "enter", plan, command, handover, new ShimRequest());
    }

    /** Writes the plan and has the request run a monitor. The monitor deletes the plan, which may contain secrets. */
    ShimRequest monitorRequest(
            Path monitor, String mode, GuestScript plan, ShimRequest command, Path handover, ShimRequest request)
            throws IOException {
        plan.add("gate", socket())
                .add("complaints", handover.resolve(LaunchTarget.ERROR_LOG))
                .add("command", command.encode());
        Path file = Files.write(handover.resolve("plan"), plan.encode());
        return request.running(List.of(monitor.toString(), mode, file.toString()), "/")
                .proxyFor(command, handover, new MonitorErrors());
    }
}
