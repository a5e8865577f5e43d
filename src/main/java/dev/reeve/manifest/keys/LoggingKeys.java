package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.integer;
import static dev.reeve.manifest.schema.ValueType.section;
import static dev.reeve.manifest.schema.ValueType.size;
import static dev.reeve.manifest.schema.ValueType.text;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.LogLimits;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;

/** {@code logging}. */
final class LoggingKeys {
    private static final int MAX_FILES = 1000;
    private static final List<String> FILE_DRIVERS = List.of("json-file", "local");
    private static final String LIMITS = "The limits of the log files.";

    private static final KeySet<LogLimits> OPTION_KEYS = new KeySet<LogLimits>("logOptions")
            .ignoring(
                    "compress env env-regex labels labels-regex max-buffer-size mode tag",
                    "Reeve honours only max-size and max-file.");
    private static final Key<ByteSize> MAX_SIZE = OPTION_KEYS
            .key("max-size", size("1k", "1g"))
            .doc("The size of one log file, from 1k to 1g. Default: 10m.")
            .restartsAs("logging.max-size", size -> size)
            .prints(LogLimits::fileSize);
    private static final Key<Integer> MAX_FILE = OPTION_KEYS
            .key("max-file", integer(1, MAX_FILES))
            .doc("How many files each replica keeps. Default: 5.")
            .restartsAs("logging.max-file", files -> files)
            .prints(LogLimits::files);

    private static final KeySet<LogLimits> LOGGING_KEYS = new KeySet<>("logging");
    private static final Key<String> DRIVER = LOGGING_KEYS.unstored(
            "driver", text(Values::normalize), "Has no effect: output always goes to Reeve's log files.");
    private static final Key<Section> OPTIONS = LOGGING_KEYS
            .key("options", section(OPTION_KEYS).withSchema(SchemaNode.ANY_MAPPING))
            .doc(LIMITS)
            .nestedKeysDecide()
            .prints(OPTION_KEYS::print);

    /** Other drivers have other options, which are not checked. */
    private static final SchemaNode SCHEMA = SchemaNode.of("anyOf", List.of(SchemaNode.of(LOGGING_KEYS)))
            .with("if", property(DRIVER, SchemaNode.of("enum", FILE_DRIVERS).or(SchemaNode.of("type", "null"))))
            .with("then", property(OPTIONS, SchemaNode.of(OPTION_KEYS).described(LIMITS)));

    static final KeySet<ServiceSpec> KEYS = new KeySet<>("service");
    private static final Key<Section> LOGGING = KEYS.key(
                    "logging", section(LOGGING_KEYS).withSchema(SCHEMA))
            .doc("How much of the service's output is kept.")
            .nestedKeysDecide()
            .prints(spec -> LOGGING_KEYS.print(spec.process().logging()));

    private LoggingKeys() {}

    static LogLimits read(Section service) {
        Section logging = service.value(LOGGING);
        Section options = logging.value(OPTIONS);
        if (logging.get(DRIVER).map(FILE_DRIVERS::contains).orElse(true)) {
            options.finish();
        } else {
            logging.ignore(DRIVER, "output always goes to Reeve's log files.");
        }
        logging.finish();
        return new LogLimits(
                options.get(MAX_SIZE).orElse(LogLimits.DEFAULT.fileSize()),
                options.get(MAX_FILE).orElse(LogLimits.DEFAULT.files()));
    }

    private static SchemaNode property(Key<?> key, SchemaNode schema) {
        return SchemaNode.of("properties", SchemaNode.of(key.name(), schema));
    }
}
