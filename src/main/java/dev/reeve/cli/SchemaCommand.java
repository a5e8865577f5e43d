package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.Manifest;
import java.io.IOException;
import java.io.InputStream;
import picocli.CommandLine.Command;

@Command(
        name = "schema",
        description = "Print the manifest's JSON Schema, from which editors complete and explain its keys.",
        footer = """

                Examples:
                  reeve schema > reeve.schema.json

                Then begin the manifest with this line:
                  # yaml-language-server: $schema=reeve.schema.json""")
final class SchemaCommand extends ExecutableCommand {
    @Override
    Needs needs() {
        return Needs.NOTHING;
    }

    @Override
    int run(CommandEnvironment context) throws IOException {
        try (InputStream schema = requireNonNull(Manifest.class.getResourceAsStream("reeve.schema.json"))) {
            schema.transferTo(context.console().stream());
        }
        return 0;
    }
}
