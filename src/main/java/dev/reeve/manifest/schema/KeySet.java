package dev.reeve.manifest.schema;

import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.RuntimeSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The keys that one kind of mapping can have, or some of them. The mapping is printed from an {@code S}. */
public final class KeySet<S> {
    /** The mapping in which a Compose file hides Reeve's keys from Docker. */
    public static final String EXTENSION = "x-reeve";

    private record Printer<S>(String name, Runtimes runtimes, Function<S, @Nullable Object> value) {}

    final String name;
    final Runtimes runtimes;
    private final Map<String, Key<?>> keys = new LinkedHashMap<>();
    private final List<Printer<S>> printers = new ArrayList<>();
    boolean acceptsExtension;
    private boolean included;

    /** {@code name} is the mapping's name among the JSON Schema's definitions. */
    public KeySet(String name) {
        this(name, Runtimes.ALL);
    }

    /** Its keys apply to {@code runtimes}, unless a declaration says otherwise. */
    public KeySet(String name, Runtimes runtimes) {
        this.name = name;
        this.runtimes = runtimes;
    }

    public <T> KeyBuilder<S, T> key(String key, ValueType<T> type) {
        return new KeyBuilder<>(this, key, type.schema(), section -> section.read(key, type));
    }

    /** Starts the declaration of a key that is {@linkplain KeyBuilder#partOfParent part of its parent's value}. */
    public <T> KeyBuilder<S, T>.Printing field(String key, ValueType<T> type, String description) {
        return key(key, type).doc(description).partOfParent();
    }

    /** Declares a field whose value is printed in another form, or not at all. */
    public <T> Key<T> unprintedField(String key, ValueType<T> type, String description) {
        return field(key, type, description).notPrinted();
    }

    /** Declares a second spelling of a key. The main key restarts the service and is printed. */
    public <T> Key<T> alias(String key, ValueType<T> type, String description) {
        return key(key, type).doc(description).partOfAnotherKey().notPrinted();
    }

    /** Declares a key that is only used while the manifest is read. No spec has it, so it restarts nothing. */
    public <T> Key<T> unstored(String key, ValueType<T> type, String description) {
        return key(key, type).doc(description).neverRestarts().notPrinted();
    }

    /** Starts the declaration of a mapping whose keys each declare their own effect. */
    public KeyBuilder<S, Section>.Printing group(String key, KeySet<?> nested, String description) {
        return key(key, ValueType.section(nested)).doc(description).nestedKeysDecide();
    }

    /** Declares a Compose key whose valid values all have no effect. */
    public KeySet<S> accepting(String key, ValueType<?> type, String description) {
        key(key, type).doc(description).indirect(Key.Reason.VALIDATED_ONLY).notPrinted();
        return this;
    }

    /** Declares Compose keys that cause an error, since the service would behave differently without them. */
    public KeySet<S> refusing(String names, String reason) {
        return unsupported(names, SchemaNode.REFUSED, Runtimes.none(true, reason));
    }

    /** Declares Compose keys that cause a warning. */
    public KeySet<S> ignoring(String names, String reason) {
        return unsupported(names, SchemaNode.IGNORED, Runtimes.none(false, reason));
    }

    private KeySet<S> unsupported(String names, SchemaNode schema, Runtimes none) {
        for (String key : names.split(" ", -1)) {
            key(key, ValueType.unparsed(schema)).onlyFor(none).neverRestarts().notPrinted();
        }
        return this;
    }

    /** Allows the same keys under {@link #EXTENSION}. */
    public KeySet<S> acceptingExtension() {
        acceptsExtension = true;
        return this;
    }

    /** Adds the keys of {@code part}. They are printed from the result of {@code subject}, unless that is null. */
    public <P> KeySet<S> including(KeySet<P> part, Function<S, @Nullable P> subject) {
        part.included = true;
        part.keys().forEach(this::add);
        for (Printer<P> printer : part.printers) {
            addPrinter(printer.name(), printer.runtimes(), whole -> {
                P inner = subject.apply(whole);
                return inner == null ? null : printer.value().apply(inner);
            });
        }
        return this;
    }

    /** Prints an entry that is not a key of this set. A later value for the same name replaces it, in its position. */
    public void alsoPrints(String entry, Function<S, @Nullable Object> value) {
        addPrinter(entry, Runtimes.ALL, value);
    }

    /** Returns the mapping as maps, lists, strings, numbers and booleans. It is empty for a null subject. */
    public Map<String, Object> print(@Nullable S subject) {
        return subject == null ? Map.of() : print(subject, _ -> true);
    }

    /** Prints only the keys that apply to the runtime. */
    public Map<String, Object> print(S subject, RuntimeSpec runtime) {
        return print(subject, only -> only.includes(runtime instanceof RuntimeSpec.FromImage));
    }

    private Map<String, Object> print(S subject, Predicate<Runtimes> applies) {
        Map<String, Object> mapping = new LinkedHashMap<>();
        for (Printer<S> printer : printers) {
            Object value = applies.test(printer.runtimes()) ? printer.value().apply(subject) : null;
            if (value != null) {
                mapping.put(printer.name(), plain(value));
            }
        }
        return mapping;
    }

    private static Object plain(Object value) {
        return switch (value) {
            case Map<?, ?> _, Number _, Boolean _ -> value;
            case List<?> items -> items.stream().map(KeySet::plain).toList();
            case Duration duration -> Durations.format(duration);
            case Enum<?> constant -> Values.name(constant);
            default -> value.toString();
        };
    }

    /** The keys that apply without a restart, nested ones included, each with the value that specs are compared by. */
    public SortedMap<String, Function<ServiceSpec, @Nullable Object>> liveKeys() {
        SortedMap<String, Function<ServiceSpec, @Nullable Object>> live = new TreeMap<>();
        for (Key<?> key : keys.values()) {
            if (key.effect instanceof Key.Effect.Live<?> effect) {
                live.put(key.name(), effect.value());
            }
            key.declaration.schema.keySets().forEach(nested -> live.putAll(nested.liveKeys()));
        }
        return live;
    }

    public Set<String> names() {
        return Collections.unmodifiableSet(keys.keySet());
    }

    void add(Key<?> key) {
        if (included || keys.putIfAbsent(key.name(), key) != null) {
            throw new IllegalStateException(key.name() + " is declared twice, or after " + name + " was included");
        }
    }

    void addPrinter(String key, Runtimes only, Function<S, @Nullable Object> value) {
        printers.add(new Printer<>(key, only, value));
    }

    @Nullable
    Key<?> find(String key) {
        return keys.get(key);
    }

    Stream<Key<?>> keys() {
        return keys.values().stream();
    }
}
