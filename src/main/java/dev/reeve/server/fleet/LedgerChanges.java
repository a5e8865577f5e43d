package dev.reeve.server.fleet;

import dev.reeve.api.change.ChangeStore;
import dev.reeve.api.change.ChangeTransaction;
import dev.reeve.api.change.ChangeWaiter;
import dev.reeve.api.change.PlannedChange;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.PendingWrites;
import dev.reeve.server.fleet.ledger.ProjectSnapshot;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Plans and stores one request's changes on the ledger loop, together with its audit entry. */
record LedgerChanges(LedgerLoop loop, FleetVault vault, NodeCaller nodes, ProjectQueries queries, FleetAudit audit)
        implements ChangeStore<LedgerTransaction> {
    @Override
    public <V> V dryRun(Planning<LedgerTransaction, V> planning) throws IOException, InterruptedException {
        return loop.read((ledger, now) -> {
            try {
                return planning.plan(new LedgerTransaction(ledger, vault, now));
            } finally {
                ledger.pendingWrites().undo(PendingWrites.Mark.START);
            }
        });
    }

    @Override
    public List<ChangeWaiter> commit(Planning<LedgerTransaction, List<PlannedChange>> planning)
            throws IOException, InterruptedException {
        return loop.change((ledger, now) -> {
            LedgerTransaction transaction = new LedgerTransaction(ledger, vault, now);
            List<PlannedChange> changes = planning.plan(transaction);
            for (ChangeTransaction.SecretVersion secret : transaction.newSecrets()) {
                String subject = secret.name() + " " + secret.describe() + ", by up";
                FleetAudit.append(ledger, now, audit.caller().user(), "secret_set", subject, "done");
            }
            audit.write(
                    ledger,
                    now,
                    transaction
                            .secretSet()
                            .map(secret -> " " + secret.describe())
                            .orElseGet(() -> changedServices(changes)));
            List<ChangeWaiter> waiters = new ArrayList<>();
            for (PlannedChange change : changes) {
                LedgerTransaction.store(ledger, change.project(), change.plan(), now);
                // The views are read before the scheduler runs, because it may fail and undo an update at once.
                waiters.add(waiter(change, views(ledger, change), now));
            }
            return waiters;
        });
    }

    /** For a change that another server stored. An update that turns out to be rolled back counts as this change's. */
    ChangeWaiter resume(PlannedChange change) throws IOException, InterruptedException {
        return loop.read((ledger, now) -> waiter(
                change,
                views(ledger, change).stream()
                        .map(InstanceView::withoutUpdateFailure)
                        .toList(),
                now));
    }

    private ChangeWaiter waiter(PlannedChange change, List<InstanceView> views, MonotonicTime now) {
        return new FleetChangeWaiter(loop, vault, nodes, queries, change, views, now);
    }

    private static List<InstanceView> views(Ledger ledger, PlannedChange change) {
        return change.plannedViews(
                ProjectSnapshot.of(ledger, change.project()).reconciler().views());
    }

    private static String changedServices(List<PlannedChange> changes) {
        List<String> changed = changes.stream()
                .flatMap(change -> change.plan().steps().stream())
                .filter(step -> step.action() != Plan.Action.KEEP)
                .map(Plan.Step::service)
                .toList();
        return changed.isEmpty() ? "" : ": " + Values.listAbbreviated(changed);
    }
}
