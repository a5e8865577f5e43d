package dev.reeve.base.error;

/** Text that is not a value of the wanted type. The message is for the user. */
public final class InvalidValueException extends RuntimeException {
    public InvalidValueException(String message) {
        super(message);
    }
}
