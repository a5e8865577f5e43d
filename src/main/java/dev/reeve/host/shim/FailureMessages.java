package dev.reeve.host.shim;

import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.RunOutcome;

/** Puts into words what befell a run, by the {@code cause} and {@code detail} that its shim gives. */
final class FailureMessages {
    private FailureMessages() {}

    /** Empty if nothing did. */
    static String describe(KeyValueText pairs) {
        return switch (pairs.text("cause")) {
            case "network" -> RunOutcome.Exit.LOST_NETWORK;
            case "vmm_signal" -> "lost its VMM, which was killed by " + new Signal((int) pairs.number("detail"));
            case "vmm_exit" -> "lost its VMM, which exited with code " + pairs.number("detail");
            case "guest" -> "lost its guest, which crashed or was rebooted from within";
            case "protocol" -> "was ended, because its guest broke the protocol";
            case "hung" -> "was ended, because its guest did not shut down";
            default -> "";
        };
    }
}
