package dev.reeve.cli;

import dev.reeve.base.value.Values;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A command about no project in particular, which answers in words or in JSON. */
abstract class ReportingCommand extends ExecutableCommand {
    @Option(names = "--json", order = 80, description = "Print JSON.")
    boolean json;

    @Override
    Needs needs() {
        return Needs.CURRENT_AGENT;
    }

    int report(CommandEnvironment context, Object value, String words) {
        if (json) {
            context.console().json(value);
        } else {
            context.console().result(words);
        }
        return 0;
    }

    <T> int list(
            CommandEnvironment context,
            String key,
            List<T> items,
            List<String> headings,
            Function<T, List<? extends @Nullable Object>> row) {
        if (json) {
            context.console().json(Map.of(key, items));
        } else {
            TextTable table = new TextTable(headings);
            items.forEach(item -> table.add(row.apply(item)));
            table.print(context.console());
        }
        return 0;
    }

    static String minute(CommandEnvironment context, Instant time) {
        return DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm", Locale.ROOT)
                .withZone(context.zone())
                .format(time);
    }

    static String some(List<String> names) {
        return names.isEmpty() ? "-" : Values.listAbbreviated(names);
    }
}
