package dev.reeve.server.fleet.scheduler;

import static java.util.stream.Collectors.toSet;

import dev.reeve.api.wire.AllocationStatus;
import dev.reeve.core.lifecycle.DesiredState;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.Run;
import dev.reeve.server.fleet.ledger.Allocation;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.NodeConnection;
import dev.reeve.server.fleet.ledger.ProjectSnapshot;
import java.util.List;
import java.util.Set;

/** Gives up what allocations no longer need, once their nodes have said so, and ends copies that have been replaced. */
record AllocationCleanup(Ledger ledger, String project, MonotonicTime now) {
    void clear(List<InstanceView> views) {
        Set<InstanceId> unready = views.stream()
                .filter(view -> view.wanted()
                        && view.state() != InstanceState.RUNNING
                        && view.state() != InstanceState.COMPLETED)
                .map(InstanceView::id)
                .collect(toSet());
        // Their allocations are the only proof that they need not run again.
        Set<InstanceId> completed = views.stream()
                .filter(view -> view.state() == InstanceState.COMPLETED)
                .map(InstanceView::id)
                .collect(toSet());
        for (Allocation allocation : ledger.allocations.under(project + "/")) {
            AllocationStatus answer = ledger.answerTo(allocation).orElse(null);
            boolean removed = allocation.order() == DesiredState.REMOVE;
            if ((removed && answer != null && answer.gone())
                    || (allocation.retired() && ledger.isRevoked(allocation.node()))
                    || (ledger.isRemoved(allocation.node())
                            && !completed.contains(allocation.id())
                            && !ProjectSnapshot.of(ledger, project).staysFailed(allocation.id()))) {
                ledger.allocations.remove(allocation.key());
                ledger.standings.remove(allocation.key());
            } else if (removed && ledger.presenceOf(allocation.node()) == NodeConnection.Presence.LOST) {
                put(allocation.with(allocation.hold(), true)); // so that nobody waits for it
            } else if (allocation.retired() && !unready.contains(allocation.id())) {
                put(allocation.told(DesiredState.REMOVE, ledger.pendingWrites().seq()));
            } else if (answer != null) {
                release(allocation, answer);
            }
        }
    }

    private void release(Allocation allocation, AllocationStatus answer) {
        Run run = answer.sighting().run();
        if (allocation.order() == DesiredState.STOP
                && !answer.sighting().state().isActive()) {
            put(allocation.with(Allocation.Hold.NOTHING, allocation.retired()));
        } else if (allocation.order().wantsRun() && run != null && run.revision() == allocation.revision()) {
            ledger.contacts
                    .find(allocation.node())
                    .ifPresent(contact -> put(allocation.with(
                            FeasibilityChecker.holdOf(ledger.specOf(allocation), contact), allocation.retired())));
        }
    }

    private void put(Allocation allocation) {
        ledger.allocations.put(allocation.key(), allocation);
    }
}
