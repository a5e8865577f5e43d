package dev.reeve.api;

import java.util.Locale;
import java.util.Optional;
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

    public static Diagnosis ok(String name, String detail) {
        return new Diagnosis(name, Verdict.OK, detail, null);
    }

    public static Diagnosis missing(String name, String detail, String fix) {
        return new Diagnosis(name, Verdict.MISSING, detail, fix);
    }

    /** An objection is its cause, a semicolon and its remedy. */
    public static Diagnosis of(String name, Optional<String> objection, String otherwise) {
        return objection
                .map(text -> text.split("; ", 2))
                .map(halves -> missing(name, halves[0], sentence(halves[halves.length - 1])))
                .orElseGet(() -> ok(name, otherwise));
    }

    private static String sentence(String clause) {
        return clause.substring(0, 1).toUpperCase(Locale.ROOT) + clause.substring(1) + ".";
    }
}
