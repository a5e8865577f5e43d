package dev.reeve.lifecycle;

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

    public RefusedException(Kind kind, String message) {
        super(message);
        this.kind = kind;
    }

    public Kind kind() {
        return kind;
    }
}
