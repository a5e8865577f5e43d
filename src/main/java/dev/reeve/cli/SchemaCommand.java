package dev.reeve.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.json.Json;
import dev.reeve.manifest.keys.TopLevelKeys;
import java.io.IOException;
import picocli.CommandLine.Command;

@Command(
        name = "schema",
        description = "Print the manifest's JSON Schema, for completion and help in editors.",
        footer = """

                Examples:
                  reeve schema > reeve.schema.json

                Then begin the manifest with this line:
                  # yaml-language-server: $schema=reeve.schema.json""")
@Requires(Requirement.NOTHING)
final class SchemaCommand extends ExecutableCommand {
    @Override
    int run(CommandEnvironment context) throws IOException {
        context.console().stream().write((Json.writeIndented(TopLevelKeys.jsonSchema()) + "\n").getBytes(UTF_8));
        return 0;
    }
}
