package dev.reeve.cli;

import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * How many past items a command shows. Without {@code --tail} that is all of them, except on a terminal when nothing
 * else says which are wanted. The command then says that it has left some out.
 */
record TailOption(long count, boolean byDefault) {
    static TailOption of(CommandEnvironment context, @Nullable String given, boolean filtered) {
        if (given != null) {
            return new TailOption(LogQuery.parseTail(given), false);
        }
        return filtered || !context.caller().terminal().out()
                ? new TailOption(LogQuery.ALL, false)
                : new TailOption(LogQuery.DEFAULT_TAIL, true);
    }

    /** Says so if {@code shown} items may not have been all. */
    void noteIfTruncated(Console console, long shown, String items) {
        if (byDefault && shown >= count) {
            console.note("These are the last " + count + " " + items + ". Add --tail all for any earlier ones.");
        }
    }

    /** Discloses once the past items have been shown. {@code tally} names the count that an item adds to, if any. */
    <T> StreamSink<T> notingTruncation(
            Console console, StreamSink<T> sink, String items, Function<T, Optional<?>> tally) {
        return !byDefault
                ? sink
                : new StreamSink<>() {
                    private final Map<Object, Long> counts = new HashMap<>();
                    private boolean past = true;

                    @Override
                    public void accept(T item) throws IOException {
                        if (past) {
                            tally.apply(item).ifPresent(key -> counts.merge(key, 1L, Long::sum));
                        }
                        sink.accept(item);
                    }

                    @Override
                    public void caughtUp() throws IOException {
                        sink.caughtUp();
                        if (past) {
                            past = false;
                            noteIfTruncated(console, counts.values().stream().reduce(0L, Math::max), items);
                        }
                    }
                };
    }
}
