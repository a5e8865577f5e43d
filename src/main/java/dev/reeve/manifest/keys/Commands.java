package dev.reeve.manifest.keys;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.value.ShellWords;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlNode;
import java.util.List;
import java.util.Optional;

/** Parses the values of {@code command}, {@code entrypoint} and a health check's {@code test}. */
final class Commands {
    /** The kernel's {@code MAX_ARG_STRLEN}, less the room for "exec ". */
    private static final int MAX_STRING_BYTES = 128 * 1024 - 8;

    private static final String EMPTY = "The command is empty.";
    static final SchemaNode SCHEMA = SchemaNode.TEXT.oneOrMore();

    /** For a container: a list of arguments, or a string that is split into them. It may be empty. */
    static final ValueType<CommandLine> ARGUMENTS = new ValueType<>(
            SCHEMA,
            (field, _) -> field.node() instanceof YamlNode.Sequence
                    ? Optional.of(new CommandLine.Exec(field.each(Commands::checkLength)))
                    : field.as(text -> new CommandLine.Exec(ShellWords.split(checkLength(text)))));

    private Commands() {}

    /** For a process: a list of arguments, or a shell script. */
    static Optional<CommandLine> programOrScript(YamlField field) {
        return field.node() instanceof YamlNode.Sequence ? program(field, field.items()) : field.as(Commands::script);
    }

    static Optional<CommandLine> program(YamlField list, List<YamlField> items) {
        List<String> arguments = items.stream()
                .flatMap(item -> item.as(Commands::checkLength).stream())
                .toList();
        if (arguments.size() == items.size()
                && (arguments.isEmpty() || arguments.getFirst().isBlank())) {
            list.error(EMPTY);
            return Optional.empty();
        }
        return Optional.of(new CommandLine.Exec(arguments));
    }

    static CommandLine script(String text) {
        Values.rejectIf(text.isBlank(), EMPTY);
        return new CommandLine.Shell(checkLength(text));
    }

    static CommandLine withoutShell(String text) {
        List<String> arguments = ShellWords.splitPosix(text);
        Values.rejectIf(arguments.isEmpty() || arguments.getFirst().isBlank(), EMPTY);
        return new CommandLine.Exec(arguments);
    }

    static String checkLength(String text) {
        boolean tooLong = text.length() > MAX_STRING_BYTES / 3 && text.getBytes(UTF_8).length > MAX_STRING_BYTES;
        Values.rejectIf(tooLong, "Linux cannot pass an argument or a variable of over 128 kB to a program.");
        return text;
    }
}
