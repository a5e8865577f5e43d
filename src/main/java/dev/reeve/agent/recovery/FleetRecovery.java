package dev.reeve.agent.recovery;

import dev.reeve.agent.loop.Assignments;
import dev.reeve.agent.loop.PendingAllocation;
import dev.reeve.core.lifecycle.FoundRun;
import dev.reeve.driver.common.ContainerStore;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.shim.LaunchRecord;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Prepares a node's outdated store for its fleet, which sends all of its assignments again. */
record FleetRecovery(ReeveHome home) {
    /**
     * Drops the assignments, which may be outdated. It marks the projects and volumes of the fleet's runs as the
     * fleet's. Otherwise the node would treat them as local, and refuse their assignments.
     */
    Map<String, Optional<String>> changesFor(Map<String, String> stored, List<FoundRun> runs) throws IOException {
        Set<String> projects = new TreeSet<>();
        Set<String> volumes = new TreeSet<>();
        for (FoundRun run : runs) {
            if (PendingAllocation.isFleetRevision(run.revision())) {
                projects.add(run.id().project());
                volumes.addAll(ContainerStore.volumesOf(home, LaunchRecord.nameOf(run.id())));
            }
        }
        Map<String, Optional<String>> changes = new HashMap<>(new Assignments(stored).changesForStartingOver());
        changes.putAll(Assignments.ownershipChanges(projects, volumes, true));
        return changes;
    }
}
