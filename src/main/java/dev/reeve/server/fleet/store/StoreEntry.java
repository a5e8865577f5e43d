package dev.reeve.server.fleet.store;

import org.jspecify.annotations.Nullable;

/** One record in the log. {@code value} is JSON, or null for a deletion. */
public record StoreEntry(
        String kind, String key, long seq, @Nullable String value) {}
