package dev.reeve.logs;

import java.io.IOException;

/** Takes a stream of items. It may block: whoever feeds it then falls behind, and nothing else does. */
public interface Feed<T> {
    void accept(T item) throws IOException;

    /** All that there is has been given. While following, this comes at least every second. */
    default void caughtUp() throws IOException {}
}
