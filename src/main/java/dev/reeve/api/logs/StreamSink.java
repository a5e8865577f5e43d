package dev.reeve.api.logs;

import java.io.Flushable;
import java.io.IOException;
import java.util.function.Predicate;

/** Receives a stream of items. It may block, which delays only its own producer. */
public interface StreamSink<T> {
    void accept(T item) throws IOException;

    /** Called when no more items are available, and at least every second while following. */
    default void caughtUp() throws IOException {}

    static <T> StreamSink<T> of(StreamSink<T> onItem, Flushable onCaughtUp) {
        return new StreamSink<>() {
            @Override
            public void accept(T item) throws IOException {
                onItem.accept(item);
            }

            @Override
            public void caughtUp() throws IOException {
                onCaughtUp.flush();
            }
        };
    }

    interface Conversion<S, T> {
        T apply(S item) throws IOException;
    }

    /** A sink that converts its items, and passes them on to this one. */
    default <S> StreamSink<S> from(Conversion<S, T> conversion) {
        return of(item -> accept(conversion.apply(item)), this::caughtUp);
    }

    default StreamSink<T> only(Predicate<T> wanted) {
        StreamSink<T> filter = item -> {
            if (wanted.test(item)) {
                accept(item);
            }
        };
        return of(filter, this::caughtUp);
    }
}
