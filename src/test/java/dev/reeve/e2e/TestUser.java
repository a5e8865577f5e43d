package dev.reeve.e2e;

import dev.reeve.base.linux.CurrentProcess;
import java.util.List;

/** The user that Reeve runs as. Root uses the build with ASan and UBSan, and a plain user the ordinary one. */
public enum TestUser {
    ROOT,
    PLAIN_USER;

    static final int NOBODY = 65_534;

    static boolean testsRunAsRoot() {
        return CurrentProcess.uid() == 0;
    }

    /** Returns the prefix that runs a command as this user. */
    List<String> prefix() {
        return this == PLAIN_USER && testsRunAsRoot()
                ? List.of("setpriv", "--reuid=" + NOBODY, "--regid=" + NOBODY, "--clear-groups")
                : List.of();
    }
}
