package dev.reeve.host.vm;

import dev.reeve.base.value.Signal;
import dev.reeve.host.shim.FailureClassifier;

/** Interprets the causes that a monitor reports when a microVM ends abnormally. */
public final class MonitorErrors implements FailureClassifier {
    @Override
    public boolean isStopTimeout(String cause) {
        return cause.equals("hung") || DEFAULT.isStopTimeout(cause);
    }

    @Override
    public String describeCause(String cause, int detail) {
        return switch (cause) {
            case "vmm_signal" -> "lost its VMM, which was killed by " + new Signal(detail);
            case "vmm_exit" -> "lost its VMM, which exited with code " + detail;
            case "guest" -> "lost its guest, which crashed or was rebooted from within";
            case "protocol" -> "was ended, because its guest broke the protocol";
            case "hung" -> "was ended, because its guest did not shut down";
            case "network" -> DEFAULT.describeCause(cause, detail);
            default -> ""; // any other cause may be text that the guest chose
        };
    }
}
