package dev.reeve.tools;

import static java.util.stream.Collectors.joining;

import dev.reeve.cli.RootCommand;
import dev.reeve.host.daemon.BuildDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Writes a man page for each command, from its help text. Argument: the target directory. */
public final class ManPages {
    private final CommandSpec command;
    private final List<String> lines = new ArrayList<>();

    private ManPages(CommandSpec command) {
        this.command = command;
    }

    public static void main(String[] arguments) throws IOException {
        write(RootCommand.commandLine("").getCommandSpec(), Files.createDirectories(Path.of(arguments[0])));
    }

    private static void write(CommandSpec command, Path directory) throws IOException {
        Files.write(directory.resolve(command.qualifiedName("-") + ".1"), new ManPages(command).page());
        for (CommandSpec subcommand : subcommands(command)) {
            write(subcommand, directory);
        }
    }

    private static List<CommandSpec> subcommands(CommandSpec command) {
        return command.subcommands().values().stream()
                .map(CommandLine::getCommandSpec)
                .filter(spec -> !spec.usageMessage().hidden())
                .distinct()
                .toList();
    }

    private List<String> page() {
        String name = command.qualifiedName("-");
        lines.add(".TH \"" + escape(name) + "\" 1 " + LocalDate.now(ZoneOffset.UTC) + " \"Reeve "
                + BuildDirectory.version() + "\" \"Reeve Manual\"");
        lines.addAll(List.of(".nh", ".ad l"));
        section("NAME", List.of(name + " \\- " + escape(summary(command))));
        String synopsis = new CommandLine.Help(command, CommandLine.Help.defaultColorScheme(CommandLine.Help.Ansi.OFF))
                .synopsis(0);
        section("SYNOPSIS", List.of(escape(synopsis.strip().replaceAll("\\s+", " "))));
        section(
                "DESCRIPTION",
                Stream.of(command.usageMessage().description())
                        .map(ManPages::escape)
                        .toList());
        section(
                "ARGUMENTS",
                command.positionalParameters().stream()
                        .filter(parameter -> !parameter.hidden())
                        .map(parameter -> item("\\fI" + escape(parameter.paramLabel()) + "\\fR", describe(parameter)))
                        .toList());
        section(
                "OPTIONS",
                command.options().stream()
                        .filter(option -> !option.hidden())
                        .sorted(Comparator.comparingInt(OptionSpec::order))
                        .map(option -> item(label(option), describe(option)))
                        .toList());
        section(
                "COMMANDS",
                subcommands(command).stream()
                        .map(spec -> item(reference(spec), summary(spec)))
                        .toList());
        section("EXAMPLES", examples());
        section(
                "SEE ALSO",
                Stream.ofNullable(command.parent()).map(ManPages::reference).toList());
        return lines;
    }

    private void section(String heading, List<String> body) {
        if (!body.isEmpty()) {
            lines.add(".SH \"" + heading + "\"");
            lines.addAll(body);
        }
    }

    /** Returns the help's footer as preformatted text. */
    private List<String> examples() {
        String footer = String.join("\n", command.usageMessage().footer())
                .replace("%n", "\n")
                .replace("%%", "%")
                .replaceFirst("^\\s*Examples?:\n", "")
                .stripTrailing();
        return footer.isEmpty()
                ? List.of()
                : List.of(".nf", footer.lines().map(ManPages::escape).collect(joining("\n")), ".fi");
    }

    private static String summary(CommandSpec command) {
        return Stream.of(command.usageMessage().description()).findFirst().orElse(command.name());
    }

    private static String describe(ArgSpec argument) {
        return String.join(" ", argument.description());
    }

    private static String label(OptionSpec option) {
        String names = Stream.of(option.names())
                .map(name -> "\\fB" + escape(name) + "\\fR")
                .collect(joining(", "));
        String value = "\\fI" + escape(option.paramLabel()) + "\\fR";
        return option.arity().max() == 0
                ? names
                : names + (option.arity().min() == 0 ? " [" + value + "]" : " " + value);
    }

    private static String reference(CommandSpec command) {
        return "\\fB" + escape(command.qualifiedName("-")) + "\\fR(1)";
    }

    private static String item(String label, String text) {
        return ".TP\n" + label + "\n" + escape(text);
    }

    /** Escapes roff's control characters, and keeps quotes and hyphens in ASCII so that examples can be pasted. */
    private static String escape(String text) {
        return text.replace("\\", "\\e")
                .replace("-", "\\-")
                .replace("'", "\\(aq")
                .replace("`", "\\(ga")
                .replace("~", "\\(ti")
                .replace("…", "...")
                .replaceAll("(?m)^\\.", "\\\\&.");
    }
}
