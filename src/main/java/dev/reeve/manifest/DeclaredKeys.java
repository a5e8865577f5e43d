package dev.reeve.manifest;

import static java.util.stream.Collectors.joining;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Signal;
import dev.reeve.manifest.spec.CommandLine;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Gathers {@link ServiceSpec#declared()}. The keys and the text of the values are compared with what earlier versions
 * stored: changing either restarts every service that uses the key.
 */
final class DeclaredKeys {
    private final Map<String, String> values = new TreeMap<>();

    /** Notes the value if the user gave one, and passes it on. */
    <T> Optional<T> note(String key, Optional<T> value) {
        value.ifPresent(present -> put(key, present));
        return value;
    }

    /** The same for a list that may be empty. */
    <T> List<T> noteAll(String key, List<T> items) {
        if (!items.isEmpty()) {
            put(key, items);
        }
        return items;
    }

    void put(String key, Object value) {
        values.put(key, canonical(value));
    }

    Map<String, String> values() {
        return values;
    }

    private static String canonical(Object value) {
        return switch (value) {
            case Duration duration -> duration.toMillis() + "ms";
            case Signal signal -> Integer.toString(signal.number());
            case ByteSize size -> Long.toString(size.bytes());
            case CommandLine.Shell shell -> "shell\0" + shell.script();
            case CommandLine.Exec exec -> "exec\0" + canonical(exec.arguments());
            case List<?> items -> items.stream().map(DeclaredKeys::canonical).collect(joining("\0"));
            default -> value.toString();
        };
    }
}
