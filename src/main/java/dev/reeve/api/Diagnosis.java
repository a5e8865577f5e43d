package dev.reeve.api;

import dev.reeve.base.error.Objection;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Whether a machine has one capability. {@code fix} is null if it has. */
public record Diagnosis(
        String name,
        Verdict status,
        String detail,
        @Nullable String fix) {
    public enum Verdict {
        OK,
        /** This affects only the services that need the capability. */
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

    /** Missing if there is an objection, and otherwise OK with {@code detail}. */
    public static Diagnosis of(String name, Optional<Objection> objection, String detail) {
        return objection.map(found -> missing(name, found)).orElseGet(() -> ok(name, detail));
    }

    public static Diagnosis missing(String name, Objection objection) {
        String remedy = objection.remedy().isEmpty() ? "fix that, and run this again" : objection.remedy();
        return missing(
                name, objection.cause(), remedy.substring(0, 1).toUpperCase(Locale.ROOT) + remedy.substring(1) + ".");
    }
}
