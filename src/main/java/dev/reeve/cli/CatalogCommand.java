package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.catalog.Catalog;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "catalog",
        description = {
            "List the predefined services that a manifest can `use`, or print one.",
            "Add your own as catalog/NAME.yaml beside agent.yaml. They override the built-in ones."
        },
        footer = """

                Examples:
                  reeve catalog
                  reeve catalog tor          Print its settings and its definition""")
@Requires(Requirement.NOTHING)
final class CatalogCommand extends ReportingCommand {
    @Parameters(paramLabel = "ENTRY", arity = "0..1", description = "Print this entry's file.")
    @Nullable
    String name;

    @Override
    int run(CommandEnvironment context) throws IOException {
        Catalog catalog = new Catalog(context.host());
        if (name == null) {
            return listEntries(context, catalog.names());
        }
        if (json) {
            context.console().json(catalog.describe(name));
        } else {
            context.console().stream().write(catalog.source(name));
        }
        return 0;
    }

    /** An invalid entry does not hide the others. */
    private int listEntries(CommandEnvironment context, Set<String> names) {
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
        TextTable<Catalog.Listing> table = new TextTable<>(entries)
                .column("NAME", Catalog.Listing::name)
                .column("FROM", entry -> entry.file() == null ? "built in" : "yours")
                .column("PORTS", entry -> entry.ports().isEmpty() ? null : String.join(" ", entry.ports()))
                .column("MEMORY", Catalog.Listing::memory)
                .column(
                        "ABOUT",
                        entry -> entry.description().lines().findFirst().orElse(""));
        list(context, "entries", table);
        return entries.size() == names.size()
                ? 0
                : context.console().fail(ErrorCode.INVALID_MANIFEST, "Some catalog entries are invalid.");
    }
}
