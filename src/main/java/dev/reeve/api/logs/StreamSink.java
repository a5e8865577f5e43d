package dev.reeve.api.logs;

import java.io.IOException;
import java.util.function.Predicate;

/** Receives a stream of items. It may block, which delays only its own producer. */
public interface StreamSink<T> {
    void accept(T item) throws IOException;

    /** Called when no more items are available, and at least every second while following. */
    default void caughtUp() throws IOException {}

    interface Conversion<S, T> {
        T apply(S item) throws IOException;
    }

    /** A sink that converts its items, and passes them on to this one. */
    default <S> StreamSink<S> from(Conversion<S, T> conversion) {
        return passing(item -> accept(conversion.apply(item)));
    }

    default StreamSink<T> only(Predicate<T> wanted) {
        return passing(item -> {
            if (wanted.test(item)) {
                accept(item);
            }
        });
    }

    private <S> StreamSink<S> passing(StreamSink<S> items) {
        return new StreamSink<>() {
            @Override
            public void accept(S item) throws IOException {
                items.accept(item);
            }

            @Override
            public void caughtUp() throws IOException {
                StreamSink.this.caughtUp();
            }
        };
    }
}
