package dev.reeve.server.fleet;

import dev.reeve.api.FleetRecords;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.server.fleet.ledger.Ledger;
import java.io.IOException;

/**
 * Who asks.
 *
 * @param credential the id of the one that they showed; empty for a server's own host
 */
record FleetUser(String name, String credential, boolean readOnly) {
    static final FleetUser HOST = new FleetUser("(host)", "", false);

    private static final int MAX_LENGTH = 2000;

    /** In the transaction of the change itself, so that there is never one without the other. */
    void audit(Ledger ledger, MonotonicTime now, String action, String subject) {
        audit(ledger, now, action, subject, "done");
    }

    void audit(Ledger ledger, MonotonicTime now, String action, String subject, String outcome) {
        ledger.pendingWrites()
                .add(new FleetRecords.AuditRecord(
                        Fleet.instant(now),
                        name,
                        action,
                        subject.substring(0, Math.min(subject.length(), MAX_LENGTH)),
                        outcome));
    }

    /** For what a node is to do. */
    void note(LedgerLoop loop, String action, String subject, String outcome) throws IOException, InterruptedException {
        loop.change((ledger, now) -> {
            audit(ledger, now, action, subject, outcome);
            return true;
        });
    }
}
