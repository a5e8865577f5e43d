package dev.reeve.cli;

import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * How many past items a command shows. The default is all of them. On a terminal without a filter it is limited, and
 * the command says if it may have left items out.
 */
record TailOption(long count, boolean byDefault) {
    static TailOption of(CommandEnvironment context, @Nullable String given, boolean filtered) {
        if (given != null) {
            return new TailOption(Values.parseNamed("--tail", given, LogQuery::parseTail), false);
        }
        return filtered || !context.caller().terminal().out()
                ? new TailOption(LogQuery.ALL, false)
                : new TailOption(LogQuery.DEFAULT_TAIL, true);
    }

    /** Prints a note if the default limit may have hidden earlier items. */
    void noteIfTruncated(Console console, long shown, String items) {
        if (byDefault && shown >= count) {
            console.note("These are the last " + count + " " + items + ". Add --tail all for any earlier ones.");
        }
    }

    /** Prints that note after the past items. {@code group} returns the group whose limit an item counts against. */
    <T> StreamSink<T> notingTruncation(
            Console console, StreamSink<T> sink, String items, Function<T, Optional<?>> group) {
        if (!byDefault) {
            return sink;
        }
        return new StreamSink<>() {
            private final Map<Object, Long> counts = new HashMap<>();
            private boolean past = true;

            @Override
            public void accept(T item) throws IOException {
                if (past) {
                    group.apply(item).ifPresent(key -> counts.merge(key, 1L, Long::sum));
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
