package dev.reeve.base.error;

import java.io.IOException;

/** A failure whose remedy is known, so that {@code reeve doctor} can show the two separately. */
public class ObjectionException extends IOException {
    private final transient Objection objection;

    public ObjectionException(Objection objection) {
        super(objection.toString());
        this.objection = objection;
    }

    public Objection objection() {
        return objection;
    }
}
