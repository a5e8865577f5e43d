package dev.reeve.base.error;

import java.util.List;

/** A command that cannot be carried out as things stand. Nothing was changed. The message is for the user. */
public final class RefusedException extends RuntimeException {
    public enum Kind {
        UNKNOWN_PROJECT,
        UNKNOWN_SERVICE,
        UNKNOWN_SECRET,
        /** An image, a volume, a snapshot or a network. */
        NOT_FOUND,
        /** The caller has no right to it. */
        FORBIDDEN,
        /** What it names is not in a state that allows it. */
        CONFLICT,
        /** The machine does not allow it now. */
        UNAVAILABLE
    }

    private final Kind kind;
    private final List<String> dependents;

    public RefusedException(Kind kind, String message) {
        this(kind, message, List.of());
    }

    public RefusedException(Kind kind, String message, List<String> dependents) {
        super(message);
        this.kind = kind;
        this.dependents = dependents;
    }

    /** The running services that stand in the way of a stop, if that is the reason. */
    public List<String> dependents() {
        return dependents;
    }

    public Kind kind() {
        return kind;
    }
}
