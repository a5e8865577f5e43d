package dev.reeve.cli;

import dev.reeve.docs.Page;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Compares the command reference with the parser. Hidden commands and options need no documentation. */
final class CommandReference {
    /** A command's section, and the introduction of its page, which may describe what the page's commands share. */
    private record Entry(Page section, Page introduction) {}

    private final Map<String, Entry> entries = new TreeMap<>();
    private final Page overview;
    private final Page sessions;

    CommandReference(List<Page> pages) {
        overview = named(pages, "README.md");
        sessions = named(pages, "sessions.md");
        for (Page page : pages) {
            List<Page> sections = page.sections();
            sections.stream()
                    .filter(section -> section.heading().matches("`reeve [^`]*`"))
                    .forEach(section ->
                            entries.put(section.heading().replace("`", ""), new Entry(section, sections.getFirst())));
        }
    }

    /** Returns what the reference lacks, and its headings for commands that do not exist. */
    List<String> gaps(CommandLine root) {
        List<String> gaps = new ArrayList<>();
        options(root.getCommandSpec())
                .flatMap(option -> Arrays.stream(option.names()))
                .filter(name -> !overview.mentions(name))
                .forEach(name -> gaps.add("reeve: " + name + " is not mentioned"));
        subcommands(root.getCommandSpec())
                .filter(command -> !overview.sections().getFirst().mentions(command.name()))
                .forEach(command -> gaps.add(command.qualifiedName() + ": not in the index"));

        List<CommandSpec> commands = runnable(root.getCommandSpec()).toList();
        commands.forEach(command -> gaps(command).forEach(gap -> gaps.add(command.qualifiedName() + ": " + gap)));
        List<String> names = commands.stream().map(CommandSpec::qualifiedName).toList();
        entries.keySet().stream()
                .filter(name -> !names.contains(name))
                .forEach(name -> gaps.add(name + ": not a command"));
        return gaps;
    }

    private Stream<String> gaps(CommandSpec command) {
        Entry entry = entries.get(command.qualifiedName());
        if (entry == null) {
            return Stream.of("no heading");
        }
        return options(command)
                .flatMap(option -> Arrays.stream(option.names())
                        .filter(name -> places(command, option, entry).noneMatch(page -> page.mentions(name)))
                        .map(name -> name + " is not mentioned"));
    }

    /** The texts that may describe this option. Options that many commands share are described once. */
    private Stream<Page> places(CommandSpec command, OptionSpec option, Entry entry) {
        List<Page> places = new ArrayList<>(List.of(entry.section(), entry.introduction()));
        if (command.mixins().values().stream().anyMatch(mixin -> mixin.options().contains(option))) {
            places.add(overview);
        }
        if (command.userObject() instanceof SessionCommand) {
            places.add(sessions);
        }
        return places.stream();
    }

    /** A group such as {@code reeve volume} does nothing itself, so only its subcommands have entries. */
    private static Stream<CommandSpec> runnable(CommandSpec parent) {
        return subcommands(parent)
                .flatMap(command -> command.subcommands().isEmpty() ? Stream.of(command) : runnable(command));
    }

    private static Stream<CommandSpec> subcommands(CommandSpec parent) {
        return parent.subcommands().values().stream()
                .distinct() // an alias repeats its command
                .map(CommandLine::getCommandSpec)
                .filter(command -> !command.usageMessage().hidden());
    }

    private static Stream<OptionSpec> options(CommandSpec command) {
        return command.options().stream().filter(option -> !option.hidden());
    }

    private static Page named(List<Page> pages, String name) {
        return pages.stream()
                .filter(page -> page.file().endsWith(name))
                .findFirst()
                .orElseThrow();
    }
}
