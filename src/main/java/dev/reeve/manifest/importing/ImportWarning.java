package dev.reeve.manifest.importing;

import dev.reeve.base.value.Values;

/** A setting of the source that the manifest omits, or that behaves differently in Reeve. */
public record ImportWarning(Kind kind, String file, int line, String key, String reason) {
    public enum Kind {
        LEFT_OUT,
        CHANGED
    }

    @Override
    public String toString() {
        return file + ":" + line + ": " + Values.name(kind).replace('_', ' ') + ": "
                + (key + ": " + reason).replaceAll("\\p{Cc}", "?");
    }
}
