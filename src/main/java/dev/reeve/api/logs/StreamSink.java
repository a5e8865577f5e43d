package dev.reeve.api.logs;

import java.io.IOException;
import java.util.function.Predicate;

/** Takes a stream of items. It may block: whoever feeds it then falls behind, and nothing else does. */
public interface StreamSink<T> {
    void accept(T item) throws IOException;

    /** All that there is has been given. While following, this comes at least every second. */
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
