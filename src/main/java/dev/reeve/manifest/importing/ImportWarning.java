package dev.reeve.manifest.importing;

import dev.reeve.base.value.Values;

/** Something in the source that the manifest lacks, or that behaves otherwise there. */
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
