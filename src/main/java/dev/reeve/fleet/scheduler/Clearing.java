package dev.reeve.fleet.scheduler;

import static java.util.stream.Collectors.toSet;

import dev.reeve.fleet.ledger.Allocation;
import dev.reeve.fleet.ledger.Contact;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.fleet.ledger.Scene;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Order;
import dev.reeve.lifecycle.Run;
import dev.reeve.lifecycle.State;
import dev.reeve.wire.Standing;
import java.util.List;
import java.util.Set;

/** Gives up what allocations no longer need, once their nodes have said so, and ends copies that have been replaced. */
record Clearing(Ledger ledger, String project, Moment now) {
    void clear(List<InstanceView> views) {
        Set<InstanceId> unready = views.stream()
                .filter(view -> view.wanted() && view.state() != State.RUNNING && view.state() != State.COMPLETED)
                .map(InstanceView::id)
                .collect(toSet());
        // Their allocations are the only proof that they need not run again.
        Set<InstanceId> completed = views.stream()
                .filter(view -> view.state() == State.COMPLETED)
                .map(InstanceView::id)
                .collect(toSet());
        for (Allocation allocation : ledger.allocations.under(project + "/")) {
            Standing answer = ledger.answerTo(allocation).orElse(null);
            boolean removed = allocation.order() == Order.REMOVE;
            if ((removed && answer != null && answer.gone())
                    || (allocation.retired() && ledger.isRevoked(allocation.node()))
                    || (ledger.isRemoved(allocation.node())
                            && !completed.contains(allocation.id())
                            && !Scene.of(ledger, project).staysFailed(allocation.id()))) {
                ledger.allocations.remove(allocation.key());
                ledger.standings.remove(allocation.key());
            } else if (removed && ledger.presenceOf(allocation.node()) == Contact.Presence.LOST) {
                put(allocation.with(allocation.hold(), true)); // so that nobody waits for it
            } else if (allocation.retired() && !unready.contains(allocation.id())) {
                put(allocation.told(Order.REMOVE, ledger.draft().seq()));
            } else if (answer != null) {
                release(allocation, answer);
            }
        }
    }

    private void release(Allocation allocation, Standing answer) {
        Run run = answer.sighting().run();
        if (allocation.order() == Order.STOP && !answer.sighting().state().isActive()) {
            put(allocation.with(Allocation.Hold.NOTHING, allocation.retired()));
        } else if (allocation.order().wantsRun() && run != null && run.revision() == allocation.revision()) {
            ledger.contacts
                    .find(allocation.node())
                    .ifPresent(contact -> put(
                            allocation.with(Siting.holdOf(ledger.specOf(allocation), contact), allocation.retired())));
        }
    }

    private void put(Allocation allocation) {
        ledger.allocations.put(allocation.key(), allocation);
    }
}
