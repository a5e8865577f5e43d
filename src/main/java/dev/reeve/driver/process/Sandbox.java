package dev.reeve.driver.process;

import dev.reeve.base.error.Objection;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.LaunchFailure;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.manifest.spec.SandboxSpec;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns a service's {@code sandbox} setting into the namespaces and capabilities of a shim request. */
public final class Sandbox {
    private static final Map<SandboxSpec.Part, ShimRequest.Namespace> NAMESPACES = Map.of(
            SandboxSpec.Part.PRIVATE_MOUNT, ShimRequest.Namespace.MOUNT,
            SandboxSpec.Part.PRIVATE_UTS, ShimRequest.Namespace.UTS,
            SandboxSpec.Part.PRIVATE_IPC, ShimRequest.Namespace.IPC,
            SandboxSpec.Part.PRIVATE_PID, ShimRequest.Namespace.PID,
            SandboxSpec.Part.PRIVATE_NETWORK, ShimRequest.Namespace.NETWORK);

    private Sandbox() {}

    /** Tries to create such a sandbox. Returns the cause and the remedy if this host cannot. */
    public static Optional<Objection> trial(HostCapabilities capabilities, SandboxSpec wanted)
            throws IOException, InterruptedException {
        SandboxSpec sandbox = new SandboxSpec(wanted.parts(), wanted.keptCapabilities(), List.of());
        ShimRequest request = new ShimRequest();
        new SandboxMounts(sandbox).steps().forEach(request::mounting);
        return capabilities.trialOnce(sandbox, apply(sandbox, request)).map(LaunchFailure::objection);
    }

    static ShimRequest apply(@Nullable SandboxSpec sandbox, ShimRequest request) {
        if (sandbox == null) {
            return request;
        }
        List<ShimRequest.Namespace> namespaces = sandbox.parts().stream()
                .flatMap(part -> Stream.ofNullable(NAMESPACES.get(part)))
                .toList();
        namespaces.forEach(request::inNew);
        boolean dropsCapabilities = sandbox.has(SandboxSpec.Part.DROP_CAPABILITIES);
        if (CurrentProcess.uid() != 0 && (!namespaces.isEmpty() || dropsCapabilities)) {
            request.inNew(ShimRequest.Namespace.USER);
        }
        return request.withCapabilities(
                dropsCapabilities ? List.copyOf(sandbox.keptCapabilities()) : null,
                sandbox.has(SandboxSpec.Part.NO_NEW_PRIVILEGES));
    }
}
