package dev.reeve.api.request;

import org.jspecify.annotations.Nullable;

/**
 * The authenticated sender of a request.
 *
 * @param user the name in the audit log
 * @param sudoUser the {@code SUDO_USER} that a command reported, which is not verified
 * @param fromFleet whether a server sent the request to this node
 */
public record Caller(String user, @Nullable String sudoUser, Right right, boolean fromFleet) {
    public static final Caller ANONYMOUS = new Caller("", Right.NONE);

    public Caller(String user, Right right) {
        this(user, null, right, false);
    }

    /** A user whom the agent's socket has admitted. */
    public static Caller local(String user, @Nullable String sudoUser) {
        return new Caller(user, sudoUser, Right.ADMINISTER, false);
    }

    /** A node's server, acting for one of the fleet's users. */
    public static Caller server(String user) {
        return new Caller("fleet:" + user, null, Right.ADMINISTER, true);
    }

    public boolean has(Right needed) {
        return right.compareTo(needed) >= 0;
    }
}
