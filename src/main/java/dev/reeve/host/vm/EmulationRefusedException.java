package dev.reeve.host.vm;

import dev.reeve.base.error.Objection;
import dev.reeve.base.error.ObjectionException;

/** A service's microVM would be emulated, and the settings do not allow that. */
public final class EmulationRefusedException extends ObjectionException {
    EmulationRefusedException(Objection objection) {
        super(objection);
    }
}
