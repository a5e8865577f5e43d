package dev.reeve.driver.microvm;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.Invocation;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.driver.common.ContainerContext;
import dev.reeve.driver.common.SystemPaths;
import dev.reeve.host.shim.MountPlan;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.manifest.spec.Privileges;
import dev.reeve.manifest.spec.ProcessSpec;
import java.nio.file.Path;

/** A process in a guest, as a request for the shim that its init has built in. It may do what a container's could. */
record GuestCommand(ContainerContext container) {
    static final Path CGROUP = Path.of("/sys/fs/cgroup/service");

    private static final long MAX_DESCRIPTORS = 1 << 20;

    ShimRequest first(Invocation invocation, boolean terminal) {
        ProcessSpec process = container.stage().spec().process();
        ShimRequest request = common(invocation, terminal).endingBy(process.stopSignal(), process.stopGracePeriod());
        GuestSystemMounts.of(container.container(), terminal).forEach(request::mounting);
        if (SystemPaths.hasNullInput(container, terminal)) {
            request.mounting(MountPlan.Step.NULL_INPUT);
        }
        return request.underReaper(!isOwnInit(invocation)).inNew(ShimRequest.Namespace.PID);
    }

    /** The guest knows better which process it is to join. */
    ShimRequest further(Invocation invocation) {
        return common(invocation, invocation.terminal() != null)
                .hungUpOn()
                .join(null, new ProcessId(1, 0))
                .inNew(ShimRequest.Namespace.PID)
                .inNew(ShimRequest.Namespace.MOUNT);
    }

    /** Some images bring an init that works only as PID 1. */
    private boolean isOwnInit(Invocation invocation) {
        if (container.stage().spec().declared().containsKey("init")) {
            return !container.container().init();
        }
        String searchPath = container.environment(invocation, false).getOrDefault("PATH", "");
        return new ImageInit(container.root(), searchPath, container.workingDir(invocation))
                .isStartedBy(invocation.command());
    }

    private ShimRequest common(Invocation invocation, boolean terminal) {
        Privileges privileges = container.container().privileges();
        return new ShimRequest()
                .running(invocation.command(), container.workingDir(invocation))
                .with(container.environment(invocation, terminal))
                .limiting(container.ulimits(MAX_DESCRIPTORS))
                .as(
                        container.user().uid(),
                        container.user().gid(),
                        container.user().groups())
                .onTerminal(terminal ? requireNonNullElse(invocation.terminal(), Invocation.Size.USUAL) : null)
                .contained()
                .countedIn(CGROUP, requireNonNullElse(privileges.oomScore(), 0))
                .keeping(privileges.privileged() ? null : privileges.capabilities(), privileges.noNewPrivileges());
    }
}
