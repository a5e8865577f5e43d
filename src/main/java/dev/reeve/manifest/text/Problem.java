package dev.reeve.manifest.text;

import dev.reeve.base.value.Values;
import org.jspecify.annotations.Nullable;

/** An error or a warning about a file that the user wrote. */
public record Problem(
        Severity severity, String message, @Nullable SourceLocation position) {
    public enum Severity {
        ERROR,
        WARNING
    }

    /** Empty without a position. */
    public String excerpt() {
        return position == null ? "" : position.excerpt();
    }

    @Override
    public String toString() {
        String headline = Values.name(severity) + ": " + message;
        return position == null ? headline : position + ": " + headline + "\n" + excerpt();
    }
}
