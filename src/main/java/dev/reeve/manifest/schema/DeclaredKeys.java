package dev.reeve.manifest.schema;

import static java.util.stream.Collectors.joining;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Signal;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.ServiceSpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Collects {@link ServiceSpec#declared()}. The names and the text of the values are compared with what earlier versions
 * stored, so changing either restarts every service that uses the key.
 */
public final class DeclaredKeys {
    private final Map<String, String> values = new TreeMap<>();

    private boolean closed;

    /** Outside a service there is no spec to record in, so such an instance starts out {@code closed}. */
    DeclaredKeys(boolean closed) {
        this.closed = closed;
    }

    /** Records each entry of a map separately. Several values for one name are recorded like a list. */
    void record(String name, @Nullable Object value) {
        if (closed) {
            throw new IllegalStateException(name + " restarts a service, so it must be read while the spec is built");
        }
        if (value instanceof Map<?, ?> entries) {
            entries.forEach((key, item) -> record(name + "." + key, item));
        } else if (value != null) {
            values.merge(name, canonical(value), (earlier, later) -> earlier + "\0" + later);
        }
    }

    /** Returns the recorded values. Nothing can be recorded afterwards. */
    public Map<String, String> close() {
        closed = true;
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
