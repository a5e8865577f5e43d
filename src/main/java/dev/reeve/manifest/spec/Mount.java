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

/** Something that a container finds at a path, in place of its image's files. */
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
     * @param copy whether an empty one takes what the image has at the target
     * @param size of its disk, in a microVM; null for the usual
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
    }

    /** {@code key} is the manifest's word for it, and {@code name} the machine's. An external one must exist. */
    record Named(String key, String name, boolean external) {
        private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,239}");

        /** Of a volume, a snapshot or a network. Returns the name, or throws {@link InvalidValueException}. */
        public static String check(String name) {
            if (!NAME.matcher(name).matches()) {
                throw new InvalidValueException(
                        Values.quote(name)
                                + " cannot be a name. Use up to 240 letters, digits, '_', '.' and '-', with a letter or digit first.");
            }
            return name;
        }
    }

    /** {@code create} says whether a missing source is made, as a directory. */
    record Bind(String source, String target, boolean readOnly, boolean create) implements Mount {}

    record Tmpfs(String target, List<String> options) implements Mount {}

    /** An absolute path below the root, in its plainest form. Throws {@link InvalidValueException}. */
    static String path(String text) {
        if (!text.startsWith("/") || Path.of(text).normalize().getParent() == null) {
            throw new InvalidValueException(Values.quote(text) + " is not an absolute path below /.");
        }
        return Path.of(text).normalize().toString();
    }
}
