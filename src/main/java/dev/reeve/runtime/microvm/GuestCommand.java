package dev.reeve.runtime.microvm;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.linux.ProcessId;
import dev.reeve.manifest.spec.Privileges;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.runtime.Invocation;
import dev.reeve.runtime.shim.MountPlan;
import dev.reeve.runtime.shim.ShimRequest;
import dev.reeve.runtime.tenant.SystemPaths;
import dev.reeve.runtime.tenant.Tenant;
import java.nio.file.Path;

/** A process in a guest, as a request for the shim that its init has built in. It may do what a container's could. */
record GuestCommand(Tenant tenant) {
    static final Path CGROUP = Path.of("/sys/fs/cgroup/service");

    private static final long MAX_DESCRIPTORS = 1 << 20;

    ShimRequest first(Invocation invocation, boolean terminal) {
        ProcessSpec process = tenant.stage().spec().process();
        ShimRequest request = common(invocation, terminal).endingBy(process.stopSignal(), process.stopGracePeriod());
        GuestView.of(tenant.container(), terminal).forEach(request::mounting);
        if (SystemPaths.hasNullInput(tenant, terminal)) {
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
        if (tenant.stage().spec().declared().containsKey("init")) {
            return !tenant.container().init();
        }
        String searchPath = tenant.environment(invocation, false).getOrDefault("PATH", "");
        return new ImageInit(tenant.root(), searchPath, tenant.workingDir(invocation))
                .isStartedBy(invocation.command());
    }

    private ShimRequest common(Invocation invocation, boolean terminal) {
        Privileges privileges = tenant.container().privileges();
        return new ShimRequest()
                .running(invocation.command(), tenant.workingDir(invocation))
                .with(tenant.environment(invocation, terminal))
                .limiting(tenant.ulimits(MAX_DESCRIPTORS))
                .as(tenant.user().uid(), tenant.user().gid(), tenant.user().groups())
                .onTerminal(terminal ? requireNonNullElse(invocation.terminal(), Invocation.Size.USUAL) : null)
                .contained()
                .countedIn(CGROUP, requireNonNullElse(privileges.oomScore(), 0))
                .keeping(privileges.privileged() ? null : privileges.capabilities(), privileges.noNewPrivileges());
    }
}
