package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A volume, host path or tmpfs that is mounted in a container. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
@JsonSubTypes({
    @JsonSubTypes.Type(value = Mount.Volume.class, name = "volume"),
    @JsonSubTypes.Type(value = Mount.Bind.class, name = "bind"),
    @JsonSubTypes.Type(value = Mount.Tmpfs.class, name = "tmpfs")
})
public sealed interface Mount {
    String target();

    /**
     * A directory that Reeve keeps.
     *
     * @param source null for an anonymous one
     * @param copy whether an empty volume is filled with the image's files at the target
     * @param size the size of its disk in a microVM; null for the default
     */
    record Volume(
            @Nullable Named source,
            String target,
            boolean readOnly,
            boolean copy,
            @Nullable ByteSize size) implements Mount {
        public Volume(@Nullable Named source, String target, boolean readOnly, boolean copy) {
            this(source, target, readOnly, copy, null);
        }

        public static ByteSize parseDiskSize(String text) {
            return ByteSize.parse(text, "64m", "15t");
        }
    }

    /** {@code key} is the name in the manifest, and {@code name} the name on the machine. An external one must exist. */
    record Named(String key, String name, boolean external) {
        private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,239}");

        /** Validates the name of a volume, a snapshot or a network. Returns it, or throws {@link InvalidValueException}. */
        public static String check(String name) {
            String advice = "Use up to 240 letters, digits, '_', '.' and '-', with a letter or digit first.";
            return Values.require(NAME.matcher(name).matches(), name, "cannot be a name. " + advice);
        }
    }

    /** {@code create} says whether a missing source is created, as a directory. */
    record Bind(String source, String target, boolean readOnly, boolean create) implements Mount {}

    record Tmpfs(String target, List<String> options) implements Mount {}

    /** Normalises an absolute path below the root. Throws {@link InvalidValueException}. */
    static String path(String text) {
        boolean valid = text.startsWith("/") && Path.of(text).normalize().getParent() != null;
        Values.require(valid, text, "is not an absolute path below /.");
        return Path.of(text).normalize().toString();
    }
}
