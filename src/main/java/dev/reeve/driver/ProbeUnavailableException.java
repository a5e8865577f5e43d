package dev.reeve.driver;

import dev.reeve.base.linux.Errno;
import java.io.IOException;

/** Reeve could not run a probe, so the failure says nothing about the service's health. */
public final class ProbeUnavailableException extends IOException {

    public ProbeUnavailableException(String reason) {
        super(reason);
    }

    public ProbeUnavailableException(IOException cause) {
        super(Errno.explain(cause), cause);
    }
}
