package dev.reeve.api.request;

import java.io.IOException;

/** One request's entry in an audit log. The first outcome counts, and later ones are ignored. */
public interface AuditEntry {
    /** For a request that the log does not cover. */
    AuditEntry NONE = _ -> {};

    /** An operation calls this itself to add a detail, or to record a stored change before it waits for the change. */
    void done(String detail) throws IOException, InterruptedException;

    default void failed(Exception failure) {}
}
