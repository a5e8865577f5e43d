package dev.reeve.server.fleet;

import dev.reeve.api.FleetRecords;
import dev.reeve.api.request.AuditEntry;
import dev.reeve.api.request.Caller;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.server.fleet.ledger.Ledger;
import java.io.IOException;

/**
 * One request's entry in the fleet's audit log. An operation writes it in the transaction of its change, so that neither
 * is stored without the other. If the operation succeeds without doing so, the entry is written afterwards.
 * A request that fails has changed nothing, and leaves no entry.
 */
final class FleetAudit implements AuditEntry {
    private static final int MAX_SUBJECT_LENGTH = 2000;

    private final LedgerLoop loop;
    private final Caller caller;
    private final String action;
    private final String subject;
    private volatile boolean written;

    /** An empty action means that the request is not audited. */
    FleetAudit(LedgerLoop loop, Caller caller, String action, String subject) {
        this.loop = loop;
        this.caller = caller;
        this.action = action;
        this.subject = subject;
    }

    static void append(Ledger ledger, MonotonicTime now, String user, String action, String subject, String outcome) {
        String shortened = subject.substring(0, Math.min(subject.length(), MAX_SUBJECT_LENGTH));
        ledger.pendingWrites().add(new FleetRecords.AuditRecord(Ledger.instant(now), user, action, shortened, outcome));
    }

    Caller caller() {
        return caller;
    }

    /** {@code detail} is appended to the request's subject. */
    void write(Ledger ledger, MonotonicTime now, String detail) {
        write(ledger, now, detail, "done");
    }

    void write(Ledger ledger, MonotonicTime now, String detail, String outcome) {
        append(ledger, now, caller.user(), action, subject + detail, outcome);
        written = true;
    }

    /** Writes the entry in a separate transaction, for work that a node does. */
    void writeSeparately(String wholeSubject, String outcome) throws IOException, InterruptedException {
        written = loop.change((ledger, now) -> {
            append(ledger, now, caller.user(), action, wholeSubject, outcome);
            return true;
        });
    }

    @Override
    public void done(String detail) throws IOException, InterruptedException {
        if (!written && !action.isEmpty()) {
            writeSeparately(detail.isEmpty() ? subject : subject + " " + detail, "done");
        }
    }
}
