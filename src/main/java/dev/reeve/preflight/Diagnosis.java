package dev.reeve.preflight;

import org.jspecify.annotations.Nullable;

/** One thing that a machine can do or cannot. {@code fix} is null when it can. */
public record Diagnosis(
        String name,
        Verdict status,
        String detail,
        @Nullable String fix) {
    public enum Verdict {
        OK,
        /** Only the services that ask for it are concerned. */
        MISSING,
        /** Reeve cannot work like this. */
        BROKEN
    }
}
