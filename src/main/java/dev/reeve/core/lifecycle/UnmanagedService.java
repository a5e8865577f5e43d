package dev.reeve.core.lifecycle;

import java.util.List;

/**
 * A service that is on the machine but has no goal in the store. It is not touched until a command adopts, stops or
 * removes it.
 *
 * @param running its runs that have started and are not stopping
 * @param lastRevision the highest revision that any of its instances has had
 */
public record UnmanagedService(ServiceId id, List<Replica> running, long lastRevision) {
    /** The reason that {@code status} shows for each of its instances. */
    static final String REASON = "unmanaged: the agent's store does not know it";

    /** {@code fingerprint} is empty if the run's record has none. */
    public record Replica(long revision, String fingerprint) {}
}
