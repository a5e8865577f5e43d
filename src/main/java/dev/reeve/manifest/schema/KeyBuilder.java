package dev.reeve.manifest.schema;

import dev.reeve.manifest.spec.ServiceSpec;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A key that is being declared. The only way to a {@link Key} is to say first what a change of the key does, and then
 * how {@code reeve check} prints it:
 *
 * <pre>{@code
 * Key<Boolean> TTY = KEYS.key("tty", BOOLEAN)
 *         .doc("Gives the service a terminal.")
 *         .restarts()
 *         .prints(spec -> spec.process().tty());
 * }</pre>
 *
 * <p>{@link KeySet} has shorter forms for a field, an alias and a group of keys.
 *
 * @param <S> the type that the key is printed from
 * @param <T> the type of the parsed value
 */
public final class KeyBuilder<S, T> {
    private final KeySet<S> set;
    final String name;
    final SchemaNode schema;
    final Function<Section, Optional<T>> reader;
    String description = "";
    Runtimes runtimes;

    KeyBuilder(KeySet<S> set, String name, SchemaNode schema, Function<Section, Optional<T>> reader) {
        this.set = set;
        this.name = name;
        this.schema = schema;
        this.reader = reader;
        this.runtimes = set.runtimes;
    }

    /** Sets the description in the JSON Schema, which editors show. */
    public KeyBuilder<S, T> doc(String text) {
        description = text;
        return this;
    }

    /** Limits the key to some runtimes. For the others, it is refused or ignored, and is not printed. */
    public KeyBuilder<S, T> onlyFor(Runtimes only) {
        runtimes = only;
        return this;
    }

    /** Computes the key's value from the written one and from other keys. It also runs when the key is absent. */
    public <R> KeyBuilder<S, R> resolvedBy(BiFunction<Optional<T>, Section, Optional<R>> resolver) {
        Function<Section, Optional<R>> resolved = section -> resolver.apply(reader.apply(section), section);
        return new KeyBuilder<>(set, name, schema, resolved).doc(description).onlyFor(runtimes);
    }

    /** Treats any other value as if the key were absent. */
    public KeyBuilder<S, T> onlyIf(Predicate<T> counts) {
        return resolvedBy((value, _) -> value.filter(counts));
    }

    /** Accepts the value under {@code alias} too, in the section that {@code place} finds. The two must agree. */
    public KeyBuilder<S, T> orAlias(UnaryOperator<Section> place, Key<T> alias) {
        return resolvedBy((value, section) -> {
            Section other = place.apply(section);
            Optional<T> aliased = other.get(alias);
            if (value.isPresent() && aliased.isPresent() && !value.equals(aliased)) {
                section.fields().refuse(name, "This differs from " + other.pathOf(alias) + ". Keep one of the two.");
            }
            return value.or(() -> aliased);
        });
    }

    /** A change restarts the service. Reading the key records its value in {@link ServiceSpec#declared()}. */
    public Printing restarts() {
        return restarts(value -> value);
    }

    /**
     * Records {@code storedForm} of the value: nothing for null, and one item for each entry of a map. Take a record
     * apart with a pattern, so that a new component does not compile until it is recorded or left out on purpose.
     */
    public Printing restarts(Function<T, @Nullable Object> storedForm) {
        return new Printing(new Key.Effect.Restart<>(null, storedForm));
    }

    /** For a key that released versions record under a name other than its path. */
    public Printing restartsAs(String storedName, Function<T, @Nullable Object> storedForm) {
        return new Printing(new Key.Effect.Restart<>(storedName, storedForm));
    }

    /** A change applies without a restart. {@code up} reports it when {@code value} differs between the two specs. */
    public Printing appliesLive(Function<ServiceSpec, @Nullable Object> value) {
        return new Printing(new Key.Effect.Live<>(value));
    }

    /** The value is a mapping, and each key in it declares its own effect. */
    public Printing nestedKeysDecide() {
        for (Key<?> key : schema.keySets().flatMap(KeySet::keys).toList()) {
            if (key.is(Key.Reason.PART_OF_PARENT)) {
                throw new IllegalStateException(
                        name + " records nothing, so " + key.name() + " must declare its own effect");
            }
        }
        return indirect(Key.Reason.NESTED_KEYS);
    }

    /** The key is a field of the enclosing key's value, which is recorded or compared as a whole. */
    public Printing partOfParent() {
        return indirect(Key.Reason.PART_OF_PARENT);
    }

    /** Another key's value includes this one, as {@code environment} includes {@code env_file}. */
    public Printing partOfAnotherKey() {
        return indirect(Key.Reason.PART_OF_ANOTHER_KEY);
    }

    /** The key selects an image or a program. The service restarts when the agent pins it to a different one. */
    public Printing restartsWhenPinChanges() {
        return indirect(Key.Reason.PINNED);
    }

    /** The key is not part of a spec, or a running service is not affected by it. */
    public Printing neverRestarts() {
        return indirect(Key.Reason.NEVER_RESTARTS);
    }

    Printing indirect(Key.Reason reason) {
        return new Printing(new Key.Effect.Indirect<>(reason));
    }

    /** The last step of a declaration. Keys are printed in the order in which they are declared. */
    public final class Printing {
        private final Key<T> key;

        private Printing(Key.Effect<T> effect) {
            key = new Key<>(KeyBuilder.this, effect);
        }

        /** Leaves the key out if the value is null or empty. */
        public Key<T> prints(Function<S, @Nullable Object> value) {
            return printsEvenIfEmpty(subject -> switch (value.apply(subject)) {
                case Collection<?> items when items.isEmpty() -> null;
                case Map<?, ?> entries when entries.isEmpty() -> null;
                case null -> null;
                case Object other -> other;
            });
        }

        public Key<T> printsIfTrue(Predicate<S> value) {
            return printsEvenIfEmpty(subject -> value.test(subject) ? true : null);
        }

        /** Leaves the key out only if the value is null. */
        public Key<T> printsEvenIfEmpty(Function<S, @Nullable Object> value) {
            set.addPrinter(name, runtimes, value);
            return notPrinted();
        }

        /** For a key whose value shows in another key, or is used up when the files are merged. */
        public Key<T> notPrinted() {
            set.add(key);
            return key;
        }
    }
}
