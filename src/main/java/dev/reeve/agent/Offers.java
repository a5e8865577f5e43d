package dev.reeve.agent;

import dev.reeve.linux.Self;
import dev.reeve.manifest.Settings;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.node.Meshing;
import dev.reeve.placement.Offer;
import dev.reeve.realm.Crun;
import dev.reeve.realm.Realm;
import dev.reeve.vm.Machines;
import dev.reeve.wire.Terms;
import java.io.IOException;
import java.util.Map;
import java.util.TreeMap;

/** What this machine can do for a fleet. */
final class Offers {
    private Offers() {}

    /** Its memory is what the machine's own projects leave. */
    static Offer of(Parts parts) throws IOException, InterruptedException {
        Settings settings = parts.settings();
        Realm realm = parts.checks().realm();
        Machines machines = parts.checks().machines();
        Map<String, String> lacks = new TreeMap<>();
        new Crun(realm).objection().ifPresent(why -> lacks.put(ServiceSpec.CONTAINER, why));
        machines.knownObjection().ifPresent(why -> lacks.put(ServiceSpec.MICROVM, why));
        Meshing.objection(realm, settings.node()).ifPresent(why -> lacks.put(Offer.OVERLAY, why));
        long kept = parts.loop()
                .ask((core, _) -> core.admission()
                                .reservations()
                                .heldBy(project -> !core.assignments().ownsProject(project))
                        + Math.max(
                                settings.memory().reserve().bytes(),
                                core.assignments()
                                        .terms()
                                        .map(Terms::reserveBytes)
                                        .orElse(0L)));
        return new Offer(
                Self.architecture(),
                lacks,
                settings.node().allowance(),
                Vetting.agentUser(),
                Math.max(0, Self.totalMemoryBytes() - kept),
                settings.memory().overhead().bytes(),
                machines.overhead().bytes());
    }
}
