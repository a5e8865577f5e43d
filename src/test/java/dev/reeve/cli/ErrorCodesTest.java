package dev.reeve.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.CommandContext;
import dev.reeve.api.TerminalInput;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.json.Json;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import tools.jackson.databind.JsonNode;

class ErrorCodesTest {
    @TempDir
    Path directory;

    @Test
    void theManualListsEveryCode() throws IOException {
        Stream<String> documented = Pattern.compile("(?m)^\\| `(\\w+)` \\| (\\d+) \\| (\\d+) \\| \\S")
                .matcher(Files.readString(Path.of("docs/reference/errors.md")))
                .results()
                .map(row -> row.group(1) + " " + row.group(2) + " " + row.group(3));

        assertThat(documented)
                .containsExactlyInAnyOrderElementsOf(Stream.of(ErrorCode.values())
                        .map(code -> code.id() + " " + code.exitCode() + " " + code.httpStatus())
                        .toList());
    }

    /** A released node or server throws on any other kind. */
    @Test
    void theWireHasOnlyTheKindsThatTheReleaseKnows() {
        assertThat(Stream.of(ErrorCode.values()).map(code -> Json.read(Json.write(code.wire()), String.class)))
                .containsOnly(
                        "invalid",
                        "failed",
                        "severed",
                        "unknown_project",
                        "unknown_service",
                        "unknown_secret",
                        "not_found",
                        "forbidden",
                        "conflict",
                        "unavailable");
    }

    @Test
    void everyCommandWithJsonPrintsItsFailuresAsJson() {
        List<CommandSpec> commands = withSubcommands(RootCommand.commandLine(""))
                .filter(command -> command.findOption("--json") != null)
                .toList();

        assertThat(commands).hasSizeGreaterThan(40).allSatisfy(command -> {
            List<String> words = validArguments(command);
            assertFails(ErrorCode.USAGE, Stream.concat(words.stream(), Stream.of("--json", "--json=maybe")));
            // A misplaced -H is rejected after parsing, but before the command does anything.
            assertFails(
                    ErrorCode.INVALID_REQUEST,
                    Stream.of(List.of("--debug", "-H", "unused"), words, List.of("--json"))
                            .flatMap(List::stream));
        });
    }

    @Test
    void anErrorIsMergedIntoTheResultOfTheCommand() throws IOException {
        Files.writeString(directory.resolve("reeve.yaml"), "services: {web: {comand: a}}");

        JsonNode error = assertFails(ErrorCode.INVALID_MANIFEST, Stream.of("check", "--json"));

        assertThat(error.get("valid").asBoolean()).isFalse();
        assertThat(error.at("/problems/0/line").asInt()).isEqualTo(1);
    }

    @Test
    void theJsonOptionOfAUsersProgramIsNotReeves() {
        ByteArrayOutputStream out = new ByteArrayOutputStream();

        assertThat(run(List.of("exec", "--no-such-option", "web", "program", "--json"), out))
                .isEqualTo(2);
        assertThat(run(List.of("run", "--no-such-option", "web", "--json"), out))
                .isEqualTo(2);
        assertThat(out.size()).isZero();
    }

    @Test
    void aJsonOptionBeforeASessionsServiceIsAUsageErrorInJson() {
        for (String words : List.of("exec -p shpo --json db -- true", "run --json db", "exec --json")) {
            assertFails(ErrorCode.USAGE, Stream.of(words.split(" ", -1)));
        }
    }

    @Test
    void theManualListsTheCommandsWithoutJson() throws IOException {
        String page = Files.readString(Path.of("docs/reference/commands/README.md"));
        String table = page.substring(page.indexOf("| Sessions | `exec`"), page.indexOf("In `exec` and `run`, every"));

        assertThat(Pattern.compile("`(.+?)`").matcher(table).results().map(name -> "reeve " + name.group(1)))
                .containsExactlyInAnyOrderElementsOf(withSubcommands(RootCommand.commandLine(""))
                        .filter(command -> command.subcommands().isEmpty()
                                && !command.usageMessage().hidden())
                        .filter(command -> command.findOption("--json") == null)
                        .map(CommandSpec::qualifiedName)
                        .toList());
    }

    @Test
    void anUnknownContextOrCatalogueEntryIsAnInvalidRequest() {
        assertFails(ErrorCode.INVALID_REQUEST, Stream.of("catalog", "nope", "--json"));
        assertFails(ErrorCode.INVALID_REQUEST, Stream.of("context", "rm", "nope", "--json"));
    }

    private static Stream<CommandSpec> withSubcommands(CommandLine command) {
        return Stream.concat(
                Stream.of(command.getCommandSpec()),
                command.getSubcommands().values().stream().distinct().flatMap(ErrorCodesTest::withSubcommands));
    }

    private static List<String> validArguments(CommandSpec command) {
        List<String> words = new ArrayList<>(
                Stream.of(command.qualifiedName().split(" ", -1)).skip(1).toList());
        for (CommandLine.Model.ArgSpec required : command.requiredArgs()) {
            words.add(required instanceof CommandLine.Model.OptionSpec option ? option.longestName() + "=1" : "1");
        }
        return words;
    }

    private JsonNode assertFails(ErrorCode expected, Stream<String> words) {
        List<String> arguments = words.toList();
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        int exitCode = run(arguments, out);

        assertThat(out.toString(UTF_8)).as("%s", arguments).hasLineCount(1);
        JsonNode error = Json.read(out.toString(UTF_8), JsonNode.class);
        assertThat(error.get("code").asString()).as("%s: %s", arguments, error).isEqualTo(expected.id());
        assertThat(error.get("message").asString()).isNotBlank();
        assertThat(exitCode).isEqualTo(expected.exitCode());
        return error;
    }

    private int run(List<String> arguments, OutputStream out) {
        return Cli.runInOwnProcess(new CommandContext(
                arguments,
                directory,
                Map.of("REEVE_HOME", directory.resolve("home").toString()),
                TerminalInput.NONE,
                out,
                OutputStream.nullOutputStream(),
                new CommandContext.Terminal(false, false, 0, 0),
                _ -> {}));
    }
}
