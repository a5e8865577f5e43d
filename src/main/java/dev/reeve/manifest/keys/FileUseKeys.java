package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.TEXT;
import static dev.reeve.manifest.schema.ValueType.integer;
import static dev.reeve.manifest.schema.ValueType.text;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.ValueType;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The long form of an item in a service's {@code secrets} or {@code configs}. */
final class FileUseKeys {
    record Printed(
            String source,
            String target,
            @Nullable Integer uid,
            @Nullable Integer gid,
            int mode) {}

    static final int ALL_READ = 0444;
    private static final int ALL_READ_AND_EXECUTE = 0555;
    private static final ValueType<Integer> ID = integer(0, Integer.MAX_VALUE);

    static final KeySet<Printed> KEYS = new KeySet<>("fileUse");
    static final Key<String> SOURCE =
            KEYS.field("source", TEXT, "The name under the top-level key.").prints(Printed::source);
    static final Key<String> TARGET =
            KEYS.field("target", TEXT, "The file's name or path.").prints(Printed::target);
    static final Key<Integer> UID = KEYS.field("uid", ID, "The file's owner.").prints(Printed::uid);
    static final Key<Integer> GID = KEYS.field("gid", ID, "The file's group.").prints(Printed::gid);
    static final Key<Integer> MODE = KEYS.field(
                    "mode", text(FileUseKeys::parseMode), "The file's mode in octal, such as 0440.")
            .prints(file -> String.format(Locale.ROOT, "%04o", file.mode()));

    private FileUseKeys() {}

    /** As in Compose, the file is never writable. */
    private static int parseMode(String text) {
        String digits = Values.normalize(text).replaceFirst("^0o", "0");
        Values.require(digits.matches("0?[0-7]{3}"), text, "is not a mode in octal, like 0440.");
        return Integer.parseInt(digits, 8) & ALL_READ_AND_EXECUTE;
    }
}
