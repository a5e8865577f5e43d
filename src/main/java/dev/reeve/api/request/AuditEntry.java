package dev.reeve.api.request;

import java.io.IOException;

/** One request's entry in an audit log. The first outcome counts, and later ones are ignored. */
public interface AuditEntry {
    /** For a request that the log does not cover. */
    AuditEntry NONE = new AuditEntry() {
        @Override
        public void done(String detail) {}

        @Override
        public void failed(Exception failure) {}
    };

    /** An operation calls this itself to add a detail, or to record a stored change before it waits for the change. */
    void done(String detail) throws IOException, InterruptedException;

    void failed(Exception failure);
}
