package dev.reeve.host.vm;

import java.io.IOException;

/** A service's microVM would be emulated, and the settings do not allow that. */
public final class EmulationRefusedException extends IOException {
    EmulationRefusedException(String message) {
        super(message);
    }
}
