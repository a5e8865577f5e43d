package dev.reeve.api.request;

/**
 * The result of some request. Only {@link Request#reply} creates one, so the compiler checks that each case of a
 * handler's switch returns the type that its request declares.
 */
public final class Reply {
    private final Object value;

    Reply(Object value) {
        this.value = value;
    }

    public Object value() {
        return value;
    }
}
