package dev.reeve.manifest.schema;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.sources.ManifestSources;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A mapping in a manifest, which is read through its declared keys. An invalid value is reported and reads as absent. */
public final class Section {
    private static final int MAX_FILE_BYTES = 1 << 20;

    private final YamlFields fields;
    private final KeySet<?> keys;
    private final @Nullable Section parent;
    private final @Nullable ReadContext context;
    private final Map<Key<?>, Object> parsed = new HashMap<>();

    private Section(YamlFields fields, KeySet<?> keys, @Nullable Section parent, @Nullable ReadContext context) {
        this.fields = fields;
        this.keys = keys;
        this.parent = parent;
        this.context = context;
    }

    /** {@code context} may be null if no key that is read needs one. */
    public static Section root(YamlFields fields, KeySet<?> keys, @Nullable ReadContext context) {
        return new Section(fields, keys, null, context);
    }

    public Section nested(YamlFields inner, KeySet<?> innerKeys) {
        return new Section(inner, innerKeys, this, context);
    }

    public Section withContext(ReadContext other) {
        return new Section(fields, keys, parent, other);
    }

    /** Parses a key's value. If the key restarts the service, this also records the value, once. */
    @SuppressWarnings("unchecked") // a value is stored under the key that parsed it
    public <T> Optional<T> get(Key<T> key) {
        if (keys.find(key.name()) != key) {
            throw new IllegalArgumentException(key.name() + " is not a key of " + keys.name);
        }
        if (parsed.containsKey(key)) {
            return Optional.of((T) parsed.get(key));
        }
        if (!applies(key) && !key.declaration.runtimes.refused()) {
            return Optional.empty();
        }
        Optional<T> value = key.declaration.reader.apply(this);
        if (value.isPresent()) {
            parsed.put(key, value.get());
            if (key.effect instanceof Key.Effect.Restart<T> restart) {
                String name = restart.name() != null ? restart.name() : pathOf(key);
                context().declared().record(name, restart.storedForm().apply(value.get()));
            }
        }
        return value;
    }

    /** Parses the value further. An {@link InvalidValueException} from {@code parser} is reported at the value. */
    public <T, R> Optional<R> get(Key<T> key, Function<T, R> parser) {
        return get(key).flatMap(value -> field(key).orElseThrow().attempt(() -> parser.apply(value)));
    }

    /** Reports the key if it is absent. */
    public <T> Optional<T> require(Key<T> key) {
        if (!has(key)) {
            error("'" + key.name() + "' is missing.");
        }
        return get(key);
    }

    public <T, R> Optional<R> require(Key<T> key, Function<T, R> parser) {
        return require(key).flatMap(_ -> get(key, parser));
    }

    /** For a key that has a value even when it is absent. */
    public <T> T value(Key<T> key) {
        return get(key).orElseThrow();
    }

    public <T> @Nullable T orNull(Key<T> key) {
        return get(key).orElse(null);
    }

    public boolean isTrue(Key<Boolean> key) {
        return get(key).orElse(false);
    }

    public <T> boolean is(Key<T> key, T expected) {
        return expected.equals(orNull(key));
    }

    public <T> List<T> list(Key<List<T>> key) {
        return get(key).orElse(List.of());
    }

    /** Whether the key is written with a value, valid or not. */
    public boolean has(Key<?> key) {
        return field(key).isPresent();
    }

    /** The value as it is written, for reporting a problem at its position. */
    public Optional<YamlField> field(Key<?> key) {
        return fields.find(key.name());
    }

    /** Reports an error at the key, if it is present. */
    public void refuse(Key<?> key, String reason) {
        fields.refuse(key.name(), reason);
    }

    /** Reports a warning at the key's value, if it is present. */
    public void warn(Key<?> key, String message) {
        field(key).ifPresent(field -> field.warn(message));
    }

    /** Warns that the key is ignored, if it is present. */
    public void ignore(Key<?> key, String reason) {
        fields.ignore(key.name(), reason);
    }

    public void error(String message) {
        fields.error(message);
    }

    /** Reports an {@link InvalidValueException} from {@code constructor} at this mapping. */
    public <T> Optional<T> attempt(Supplier<T> constructor) {
        return fields.asField().attempt(constructor);
    }

    /**
     * Reports the keys that are unknown, unsupported or meant for another runtime. Returns false after an error that
     * may also be the reason why a required key is missing.
     */
    public boolean finish() {
        for (String name : fields.names()) {
            Key<?> key = keys.find(name);
            if (key == null) {
                continue;
            }
            Runtimes runtimes = key.declaration.runtimes;
            if (!applies(key) && runtimes.refused()) {
                refuse(key, runtimes.reason());
            } else if (!applies(key)) {
                ignore(key, runtimes.reason());
            } else if (key.is(Key.Reason.VALIDATED_ONLY)) {
                get(key);
            }
        }
        return fields.rejectUnknown(keys.names());
    }

    public YamlFields fields() {
        return fields;
    }

    public ReadContext context() {
        return requireNonNull(context);
    }

    public boolean usesImage() {
        return context != null && context.usesImage();
    }

    public boolean selected() {
        return context().selected();
    }

    /** Looks up the variable that a key names, in the project whose file has that key. */
    public Optional<String> variableAt(Key<?> key, String name) {
        return sources().at(field(key).orElseThrow().node().position()).variable(name);
    }

    /** Reads a file whose contents go into the spec, if the service will run. Throws {@link InvalidValueException}. */
    public byte[] readFile(String path, String adviceIfLarge) {
        byte[] bytes = selected() ? sources().readBytes(path, MAX_FILE_BYTES + 1) : new byte[0];
        String tooLarge = "Cannot read " + path + ": it is larger than the limit of 1 MB." + adviceIfLarge;
        Values.rejectIf(bytes.length > MAX_FILE_BYTES, tooLarge);
        return bytes;
    }

    public ManifestSources sources() {
        return context().sources();
    }

    public Section parent() {
        return requireNonNull(parent);
    }

    public Section top() {
        return parent == null ? this : parent.top();
    }

    <T> Optional<T> read(String key, ValueType<T> type) {
        Optional<YamlField> field = fields.find(key);
        if (field.isPresent()) {
            return type.read(field.get(), this);
        }
        return type.emptyIfAbsent() ? type.read(fields.absent(key), this) : Optional.empty();
    }

    /** The key's path, starting within the service. */
    String pathOf(Key<?> key) {
        String path = fields.pathOf(key.name());
        String service = "services." + context().service() + ".";
        return path.startsWith(service) ? path.substring(service.length()) : path;
    }

    private boolean applies(Key<?> key) {
        return key.declaration.runtimes.includes(usesImage());
    }
}
