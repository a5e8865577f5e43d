package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.catalog.Catalog;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "catalog",
        description = {
            "List the ready definitions that a service can `use`, or print one.",
            "Your own go in the catalog directory beside agent.yaml, as NAME.yaml, and win over those built in."
        },
        footer = """

                Examples:
                  reeve catalog
                  reeve catalog tor          Its settings, and all that it defines""")
final class CatalogCommand extends ExecutableCommand {
    @Parameters(paramLabel = "ENTRY", arity = "0..1", description = "Print this one's file.")
    @Nullable
    String name;

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Override
    Needs needs() {
        return Needs.NOTHING;
    }

    @Override
    int run(CommandEnvironment context) throws IOException {
        Console console = context.console();
        Catalog catalog = new Catalog(context.host());
        if (name != null && json) {
            console.json(catalog.describe(name));
        } else if (name != null) {
            console.stream().write(catalog.source(name));
        }
        return name == null ? list(context, catalog.names()) : 0;
    }

    /** One entry with a mistake does not hide the others. */
    private int list(CommandEnvironment context, Set<String> names) {
        List<Catalog.Listing> entries = new ArrayList<>();
        for (String each : names) {
            try {
                entries.add(new Catalog(context.host()).describe(each));
            } catch (InvalidManifestException invalid) {
                context.console().problems(invalid.problems());
            } catch (InvalidValueException unreadable) {
                context.console().error(requireNonNull(unreadable.getMessage()));
            }
        }
        if (json) {
            context.console().json(Map.of("entries", entries));
        } else {
            TextTable table = new TextTable(List.of("NAME", "FROM", "PORTS", "MEMORY", "ABOUT"));
            entries.forEach(entry -> table.add(Arrays.<@Nullable Object>asList(
                    entry.name(),
                    entry.file() == null ? "built in" : "yours",
                    entry.ports().isEmpty() ? null : String.join(" ", entry.ports()),
                    entry.memory(),
                    entry.description().lines().findFirst().orElse(""))));
            table.print(context.console());
        }
        return entries.size() == names.size()
                ? 0
                : context.console().fail(ErrorCode.INVALID_MANIFEST, "Some entries of the catalogue are invalid.");
    }
}
