package dev.reeve.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.docs.ManifestReference;
import dev.reeve.docs.Page;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.keys.TopLevelKeys;
import dev.reeve.manifest.settings.AgentSettings;
import dev.reeve.manifest.settings.ServerSettings;
import dev.reeve.manifest.settings.Site;
import dev.reeve.manifest.text.Problem;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

/**
 * Checks the README, the docs and the examples against the real parsers, and checks that the reference is complete.
 * {@code GuidesTest} also runs the guides.
 */
class ManualTest {
    private static final List<Page> PAGES =
            Stream.concat(Page.all().stream(), Page.examples().stream()).toList();

    private static final String COMMANDS = "docs/reference/commands";
    private static final String KEYS = "docs/reference/manifest";
    private static final Path COMPOSE = Path.of("docs/reference/compose.md");

    private static final Pattern CLASS_NAME = Pattern.compile("`(?:[a-z]+/)*([A-Z][a-z]\\w+)`");

    /** A comment, a redirection, a separator between commands, or a word. */
    private static final Pattern TOKEN = Pattern.compile(
            "#.*|\\d?[<>]+(?:&\\d| *[^\\s;|&()]+)|(?<end>[;|&()]+)|(?<word>(?:[^\\s;|&()<>'\"]|'[^']*'|\"[^\"]*\")+)");

    private interface Reader {
        Object read(Path file, FakeHost host) throws IOException;
    }

    private static final Map<String, Reader> SETTINGS =
            Map.of("agent.yaml", AgentSettings::read, "server.yaml", ServerSettings::read, "site.yaml", Site::read);

    @Test
    void everyManifestIsValid() {
        assertThat(PAGES).flatMap(Page::manifests).hasSizeGreaterThan(10);
        assertThat(ofAllPages(ManualTest::wrongManifests)).isEmpty();
    }

    @Test
    void everyFileOfSettingsIsValid() {
        assertThat(SETTINGS.keySet())
                .allMatch(name ->
                        PAGES.stream().anyMatch(page -> !page.files(name).isEmpty()));
        assertThat(ofAllPages(ManualTest::wrongSettings)).isEmpty();
    }

    @Test
    void everyCommandLineParses() {
        assertThat(PAGES).flatMap(ManualTest::calls).hasSizeGreaterThan(50);
        assertThat(ofAllPages(ManualTest::wrongCalls)).isEmpty();
    }

    @Test
    void everyLinkLeadsSomewhere() {
        assertThat(PAGES).flatMap(Page::links).hasSizeGreaterThan(100);
        assertThat(ofAllPages(ManualTest::wrongLinks)).isEmpty();
    }

    @Test
    void everyPageIsInTheIndex() {
        Page index = Page.read(Path.of("docs/README.md"));
        List<Path> listed = index.links().stream()
                .map(link -> index.file().resolveSibling(link).normalize())
                .toList();

        assertThat(Page.below("docs"))
                .map(Page::file)
                .hasSizeGreaterThan(50)
                .filteredOn(file -> !file.equals(index.file()) && !listed.contains(file))
                .as("pages that %s does not link to", index.file())
                .isEmpty();
    }

    @Test
    void everyClassThatTheInternalsNameExists() throws IOException {
        Set<String> words = new HashSet<>();
        try (Stream<Path> files = Files.walk(Path.of("src"))) {
            for (Path file :
                    files.filter(path -> path.toString().endsWith(".java")).toList()) {
                words.addAll(List.of(Files.readString(file).split("\\W+")));
            }
        }

        assertThat(Stream.concat(
                                Page.below("docs/internals").stream(), Stream.of(Page.read(Path.of("CONTRIBUTING.md"))))
                        .flatMap(page -> CLASS_NAME.matcher(page.text()).results())
                        .map(name -> name.group(1)))
                .hasSizeGreaterThan(50)
                .filteredOn(name -> !words.contains(name))
                .isEmpty();
    }

    @Test
    void everyCommandAndOptionIsInTheReference() {
        assertThat(commandGaps(Page.below(COMMANDS))).as("gaps in %s", COMMANDS).isEmpty();
    }

    @Test
    void everyManifestKeyIsInTheReference() {
        assertThat(keyGaps(Page.below(KEYS), Page.read(COMPOSE)))
                .as("gaps in %s", KEYS)
                .isEmpty();
    }

    @Test
    void gapsInTheCommandReferenceAreFound() {
        List<Page> pages = Page.below(COMMANDS).stream()
                .map(page -> replace(page, "## `reeve volume snapshot`", "## `reeve volume copy`"))
                .map(page -> replace(page, "`--timestamps`", "timestamps"))
                .map(page -> replace(page, "`--debug`", "debug"))
                .map(page -> replace(page, "`metrics`", "metrics"))
                .toList();

        assertThat(commandGaps(pages))
                .contains(
                        "reeve volume snapshot: no heading",
                        "reeve volume copy: not a command",
                        "reeve logs: --timestamps is not mentioned",
                        "reeve up: --debug is not mentioned",
                        "reeve metrics: not in the index");
    }

    @Test
    void gapsInTheManifestReferenceAreFound() {
        List<Page> pages = Page.below(KEYS).stream()
                .map(page -> replace(page, "## `autostart`", "## Autostart"))
                .map(page -> replace(page, "`multiplier`", "multiplier"))
                .map(page -> replace(page, "`shm_size`, ", ""))
                .toList();

        assertThat(keyGaps(pages, replace(Page.read(COMPOSE), "`gpus`", "gpus")))
                .contains(
                        "autostart: no heading",
                        "backoff.multiplier: not mentioned",
                        "shm_size: not in the index",
                        "gpus: not in " + COMPOSE);
    }

    @Test
    void eachKindOfMistakeIsFound() {
        Page page = new Page(Path.of("docs/new.md"), """
                # A router's `page`
                [here](#a-routers-page), [there](reference/compose.md), [away](https://example.com), `[code](none.md)`
                [no file](none.md), [no
                heading](reference/compose.md#none), [a comment](#agentyaml)
                ```yaml
                services: {web: {comand: serve}}
                ```
                ```yaml
                # agent.yaml
                exec: {max_sesions: 1}
                ```
                ```sh
                echo 'reeve none' | A=b sudo ./reeve exec db -- psql --any <in 2>&1   # reeve none
                reeve up && reeve up --dryrun; source <(reeve server)
                ```
                """);

        assertThat(wrongLinks(page)).containsExactly("none.md", "reference/compose.md#none", "#agentyaml");
        assertThat(wrongManifests(page)).anyMatch(problem -> problem.contains("comand"));
        assertThat(wrongSettings(page)).singleElement().asString().contains("max_sesions");
        assertThat(calls(page)).hasSize(4).startsWith(List.of("exec", "db", "--", "psql", "--any"));
        assertThat(wrongCalls(page))
                .map(problem -> problem.substring(0, problem.indexOf(':')))
                .containsExactly("[up, --dryrun]", "[server]");
    }

    private static List<String> commandGaps(List<Page> pages) {
        return new CommandReference(pages).gaps(RootCommand.commandLine(""));
    }

    private static List<String> keyGaps(List<Page> pages, Page compose) {
        return new ManifestReference(pages, compose, TopLevelKeys.jsonSchema()).gaps();
    }

    private static Page replace(Page page, String old, String replacement) {
        return new Page(page.file(), page.text().replace(old, replacement));
    }

    private static List<String> ofAllPages(Function<Page, List<String>> mistakes) {
        return PAGES.stream()
                .flatMap(page -> mistakes.apply(page).stream().map(mistake -> page.file() + ": " + mistake))
                .toList();
    }

    private static List<String> wrongManifests(Page page) {
        List<Problem> problems = new ArrayList<>();
        for (String manifest : page.manifests()) {
            try {
                problems.addAll(FakeHost.withManifest(manifest)
                        .file(".env", "HOME=/home/user\n".getBytes(UTF_8))
                        .file("server.key", "key".getBytes(UTF_8))
                        .load()
                        .warnings());
            } catch (InvalidManifestException invalid) {
                problems.addAll(invalid.problems());
            }
        }
        return problems.stream().map(Problem::message).toList();
    }

    private static List<String> wrongSettings(Page page) {
        List<String> wrong = new ArrayList<>();
        SETTINGS.forEach((name, reader) -> {
            for (String text : page.files(name)) {
                try {
                    Object _ = reader.read(Path.of("/shop", name), new FakeHost().file(name, text.getBytes(UTF_8)));
                } catch (InvalidManifestException invalid) {
                    invalid.problems().forEach(problem -> wrong.add(problem.message()));
                } catch (IOException invalid) {
                    wrong.add(invalid.toString());
                }
            }
        });
        return wrong;
    }

    /** The arguments of each command that runs Reeve. */
    private static List<List<String>> calls(Page page) {
        List<List<String>> commands = new ArrayList<>();
        for (String line : page.commands()) {
            commands.add(new ArrayList<>());
            for (MatchResult token :
                    TOKEN.matcher(line.replace("<(", "(")).results().toList()) {
                if (token.group("end") != null) {
                    commands.add(new ArrayList<>());
                } else if (token.group("word") != null) {
                    commands.getLast().add(token.group().replaceAll("'([^']*)'|\"([^\"]*)\"", "$1$2"));
                }
            }
        }
        return commands.stream()
                .map(words -> words.stream()
                        .dropWhile(word -> word.matches("sudo|exec|\\w+=.*"))
                        .toList())
                .filter(words -> !words.isEmpty() && words.getFirst().matches("(.*/)?reeve"))
                .map(words -> words.subList(1, words.size()))
                .toList();
    }

    private static List<String> wrongCalls(Page page) {
        List<String> wrong = new ArrayList<>();
        for (List<String> arguments : calls(page)) {
            try {
                CommandLine last = RootCommand.commandLine(arguments.isEmpty() ? "" : arguments.getFirst())
                        .parseArgs(arguments.toArray(String[]::new))
                        .asCommandLineList()
                        .getLast();
                if (last.getParent() != null
                        && !(last.getCommand() instanceof ExecutableCommand)
                        && !last.isUsageHelpRequested()) {
                    wrong.add(arguments + ": it lacks a subcommand");
                }
            } catch (CommandLine.ParameterException usage) {
                wrong.add(arguments + ": " + usage.getMessage());
            }
        }
        return wrong;
    }

    private static List<String> wrongLinks(Page page) {
        return page.links().stream().filter(link -> !resolves(page, link)).toList();
    }

    private static boolean resolves(Page page, String link) {
        String[] parts = link.split("#", 2);
        if (parts[0].isEmpty()) {
            return page.anchors().contains(parts[1]);
        }
        Path target = page.file().resolveSibling(parts[0]);
        return Files.exists(target)
                && (parts.length == 1 || Page.read(target).anchors().contains(parts[1]));
    }
}
