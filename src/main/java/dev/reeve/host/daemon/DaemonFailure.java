package dev.reeve.host.daemon;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;

/** Creates the errors for a daemon that cannot be started, stopped or installed. */
public final class DaemonFailure {
    private DaemonFailure() {}

    public static RefusedException of(String message) {
        return new RefusedException(ErrorCode.DAEMON_FAILED, message);
    }

    public static RefusedException of(String message, Throwable cause) {
        return new RefusedException(ErrorCode.DAEMON_FAILED, message, cause);
    }
}
