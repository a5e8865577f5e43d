package dev.reeve.driver.microvm;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.Invocation;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.driver.common.ContainerContext;
import dev.reeve.driver.common.ImageUser;
import dev.reeve.host.shim.MountStep;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.shim.ShimRequest.Namespace;
import dev.reeve.manifest.spec.Privileges;
import dev.reeve.manifest.spec.ProcessSpec;
import java.nio.file.Path;

/** Builds requests for the shim inside a guest's init. A process gets the same privileges as it would in a container. */
record GuestCommand(ContainerContext context) {
    static final Path CGROUP = Path.of("/sys/fs/cgroup/service");

    ShimRequest main(Invocation invocation, boolean terminal) {
        ProcessSpec process = context.run().spec().process();
        ShimRequest request = common(invocation, terminal).stoppedBy(process.stopSignal(), process.stopGracePeriod());
        GuestSystemMounts.of(context.container(), terminal).forEach(request::mounting);
        if (context.hasNullInput(terminal)) {
            request.mounting(MountStep.NULL_INPUT);
        }
        return request.withReaper(!isOwnInit(invocation)).inNew(Namespace.PID);
    }

    /** The PID is a placeholder. The guest's init joins the service's main process. */
    ShimRequest exec(Invocation invocation) {
        ShimRequest request = common(invocation, invocation.terminal() != null).stoppedByHangUp();
        return request.join(new ProcessId(1, 0)).inNew(Namespace.PID).inNew(Namespace.MOUNT);
    }

    /** Some images include an init that only works as PID 1. */
    private boolean isOwnInit(Invocation invocation) {
        if (context.run().spec().declared().containsKey("init")) {
            return !context.container().init();
        }
        String searchPath = context.environment(invocation, false).getOrDefault("PATH", "");
        return new ImageInit(context.root(), searchPath, context.workingDir(invocation))
                .isStartedBy(invocation.command());
    }

    private ShimRequest common(Invocation invocation, boolean terminal) {
        Privileges privileges = context.privileges();
        ImageUser user = context.user();
        return new ShimRequest()
                .running(invocation.command(), context.workingDir(invocation))
                .withEnvironment(context.environment(invocation, terminal))
                .withUlimits(context.ulimits(ContainerContext.MAX_OPEN_FILES))
                .asUser(user.uid(), user.gid(), user.groups())
                .onTerminal(terminal ? requireNonNullElse(invocation.terminal(), Invocation.Size.DEFAULT) : null)
                .contained()
                .withOomCgroup(CGROUP, requireNonNullElse(privileges.oomScore(), 0))
                .withCapabilities(
                        privileges.privileged() ? null : privileges.capabilities(), privileges.noNewPrivileges());
    }
}
