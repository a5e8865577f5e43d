package dev.reeve.agent;

import dev.reeve.agent.node.OverlayReconciler;
import dev.reeve.api.wire.NodeConfig;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.core.placement.NodeOffer;
import dev.reeve.host.tool.Crun;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.manifest.AgentSettings;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.util.Map;
import java.util.TreeMap;

/** What this machine can do for a fleet. */
final class NodeCapabilities {
    private NodeCapabilities() {}

    /** Its memory is what the machine's own projects leave. */
    static NodeOffer of(Parts parts) throws IOException, InterruptedException {
        AgentSettings settings = parts.settings();
        UserNamespace userNamespace = parts.checks().userNamespace();
        MicrovmHost microvmHost = parts.checks().microvmHost();
        Map<String, String> lacks = new TreeMap<>();
        new Crun(userNamespace).objection().ifPresent(why -> lacks.put(ServiceSpec.CONTAINER, why.toString()));
        microvmHost.knownObjection().ifPresent(why -> lacks.put(ServiceSpec.MICROVM, why.toString()));
        OverlayReconciler.objection(userNamespace, settings.node()).ifPresent(why -> lacks.put(NodeOffer.OVERLAY, why));
        long kept = parts.loop()
                .ask((core, _) -> core.admission()
                                .reservations()
                                .heldBy(project -> !core.assignments().ownsProject(project))
                        + Math.max(
                                settings.memory().reserve().bytes(),
                                core.assignments()
                                        .terms()
                                        .map(NodeConfig::reserveBytes)
                                        .orElse(0L)));
        return new NodeOffer(
                CurrentProcess.architecture(),
                lacks,
                settings.node().allowance(),
                AssignmentValidator.agentUser(),
                Math.max(0, CurrentProcess.totalMemoryBytes() - kept),
                settings.memory().overhead().bytes(),
                microvmHost.overhead().bytes());
    }
}
