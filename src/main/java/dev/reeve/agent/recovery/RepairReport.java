package dev.reeve.agent.recovery;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What {@code agent repair} did. Services are named {@code PROJECT/SERVICE}.
 *
 * @param faults what was wrong; empty if there was nothing to repair
 * @param store null if the store itself was sound
 * @param lost what could not be restored, each with what to do about it
 * @param setAside the directories that have the files which were replaced
 */
public record RepairReport(
        List<String> faults, @Nullable RestoredStore store, List<String> lost, List<String> setAside) {
    /**
     * What the store has now.
     *
     * @param source what it was restored from, which was last written at {@code written}; both null if nothing was usable
     * @param current whether that is known to have had every change
     * @param services those that are supervised again
     * @param stopped those of them that were not running, and stay stopped
     * @param unmanaged those that are on the machine and not in the store
     */
    public record RestoredStore(
            @Nullable String source,
            @Nullable Instant written,
            boolean current,
            List<String> services,
            List<String> stopped,
            List<String> unmanaged,
            List<String> secrets) {}
}
