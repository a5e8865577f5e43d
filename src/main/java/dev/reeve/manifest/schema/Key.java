package dev.reeve.manifest.schema;

import dev.reeve.manifest.spec.ServiceSpec;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A manifest key whose value is a {@code T}. {@link KeySet#key} declares one, and {@link Section#get} reads it. */
public final class Key<T> {
    /** What a change of a key's value does to a running service. */
    sealed interface Effect<T> {
        /** The value goes into {@link ServiceSpec#declared()}. With a null {@code name}, it uses the key's path. */
        record Restart<T>(@Nullable String name, Function<T, @Nullable Object> storedForm) implements Effect<T> {}

        /** Two specs are compared by {@code value}. */
        record Live<T>(Function<ServiceSpec, @Nullable Object> value) implements Effect<T> {}

        /** Nothing is recorded or compared for the key itself. */
        record Indirect<T>(Reason reason) implements Effect<T> {}
    }

    enum Reason {
        NESTED_KEYS,
        PART_OF_PARENT,
        PART_OF_ANOTHER_KEY,
        PINNED,
        NEVER_RESTARTS,
        VALIDATED_ONLY
    }

    final KeyBuilder<?, T> declaration;
    final Effect<T> effect;

    Key(KeyBuilder<?, T> declaration, Effect<T> effect) {
        this.declaration = declaration;
        this.effect = effect;
    }

    public String name() {
        return declaration.name;
    }

    boolean is(Reason reason) {
        return effect instanceof Effect.Indirect<T> indirect && indirect.reason() == reason;
    }
}
