package dev.reeve.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.Style;
import dev.reeve.daemon.Build;
import dev.reeve.json.Json;
import dev.reeve.linux.Self;
import dev.reeve.manifest.Site;
import dev.reeve.manifest.spec.Durations;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Values;
import dev.reeve.site.Interruption;
import dev.reeve.site.Machine;
import dev.reeve.site.NodeReport;
import dev.reeve.site.Operator;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "site",
        description = "Set up, try or take down a tree of machines, over your own ssh.",
        customSynopsis = "reeve site COMMAND",
        sortOptions = false,
        subcommands = {
            SiteCommand.Create.class,
            SiteCommand.Verify.class,
            SiteCommand.Destroy.class,
            SiteCommand.Try.class,
            SiteCommand.Walk.class
        },
        footer = """

        Examples:
          reeve site create -M site.yaml
          reeve site test -M site.yaml -H root@hub --json""")
final class SiteCommand {
    @Mixin
    CommonOptions common = new CommonOptions();

    static Machine here(Context context, Path directory) {
        Map<String, String> environment = new HashMap<>(context.caller().environment());
        environment.computeIfPresent(
                "REEVE_HOME", (name, given) -> context.home().settings().getOrDefault(name, given));
        return new Machine(null, Build.current(), environment, directory);
    }

    abstract static class SiteVerb extends OutsideVerb {
        @Option(
                names = {"-M", "--manifest"},
                order = 1,
                paramLabel = "FILE",
                description = "The site; site.yaml if unsaid.")
        String file = "site.yaml";

        @Option(
                names = {"-H", "--host"},
                order = 2,
                paramLabel = "HOST",
                description = "The machine with the server and the specs; this one if unsaid.")
        @Nullable
        String host;

        @Option(names = "--json", order = 3, description = "Print the report as JSON.")
        boolean json;

        abstract List<NodeReport.Step> steps();

        @Override
        int run(Context context) throws IOException, InterruptedException {
            Path path = context.ownFile(file);
            Site site = read(path, context);
            Machine here = here(context, requireNonNull(path.getParent()));
            Console console = context.console();
            List<NodeReport> results = new ArrayList<>();
            Operator operator =
                    new Operator(here, context.home(), this instanceof Destroy destroy && destroy.force, report -> {
                        boolean isNote = report.result() == NodeReport.Result.NOTE;
                        console.note(report.node() + ": "
                                + (isNote ? "" : Values.name(report.step()) + " " + Values.name(report.result()) + ": ")
                                + report.message());
                        if (!isNote) {
                            results.add(report);
                        }
                    });
            boolean ok;
            try (Interruption _ = new Interruption()) {
                ok = operator.run(site, steps(), host == null ? here : here.at(host));
            }
            if (json) {
                console.json(Map.of("ok", ok, "results", results));
            } else {
                print(console, results);
            }
            if (!ok) {
                console.note("All was left as it is. Run this again to go on from there.");
            }
            return ok ? 0 : Cli.FAILED;
        }

        private Site read(Path path, Context context) {
            try {
                return Site.read(path, context.host());
            } catch (IOException unreadable) {
                throw new InvalidValueException(
                        "Cannot read " + file + ": " + unreadable.getMessage() + ". Name the site with -M.");
            }
        }

        private static void print(Console console, List<NodeReport> results) {
            Table table = new Table(List.of("NODE", "STEP", "RESULT", "TIME", "DETAIL"));
            results.stream()
                    .sorted(Comparator.comparing(NodeReport::step).thenComparing(NodeReport::node))
                    .forEach(report -> table.add(List.of(
                            report.node(),
                            Values.name(report.step()),
                            new Table.Cell(
                                    Values.name(report.result()),
                                    report.result() == NodeReport.Result.OK ? Style.GREEN : Style.RED),
                            Durations.roughly(Duration.ofMillis(Math.round(report.seconds() * 1000))),
                            report.message())));
            table.print(console);
        }
    }

    @Command(
            name = "create",
            description = "Make the machines that are missing, and bring each to its spec, parents first.")
    static final class Create extends SiteVerb {
        @Override
        List<NodeReport.Step> steps() {
            return List.of(NodeReport.Step.CREATE);
        }
    }

    @Command(name = "verify", description = "Exit 0 if all of every node's services are healthy.")
    static final class Verify extends SiteVerb {
        @Override
        List<NodeReport.Step> steps() {
            return List.of(NodeReport.Step.VERIFY);
        }
    }

    @Command(name = "destroy", description = "Take each node's spec down and run its destroy command, children first.")
    static final class Destroy extends SiteVerb {
        @Option(
                names = "--force",
                order = 4,
                description = "Also for a node that lets nobody in, or whose children are out of reach.")
        boolean force;

        @Override
        List<NodeReport.Step> steps() {
            return List.of(NodeReport.Step.DESTROY);
        }
    }

    @Command(name = "test", description = "Create, verify and destroy. After a failure all is left for a look.")
    static final class Try extends SiteVerb {
        @Override
        List<NodeReport.Step> steps() {
            return List.of(NodeReport.Step.values());
        }
    }

    /** What a parent's operator runs on a node with children. It takes a line of JSON, and gives one for each report. */
    @Command(name = "walk", hidden = true)
    static final class Walk extends OutsideVerb {
        @Parameters(index = "0", paramLabel = "STEP")
        String step = "";

        @Option(names = "--force", arity = "1")
        boolean force;

        @Override
        int run(Context context) throws IOException, InterruptedException {
            InputStream input = Self.standardInput();
            Site site = Json.read(
                    requireNonNullElse(new BufferedReader(new InputStreamReader(input, UTF_8)).readLine(), ""),
                    Site.class);
            Machine here = here(context, context.caller().directory());
            try (Interruption interruption = new Interruption()) {
                interruption.watch(input);
                new Operator(here, context.home(), force, report -> {
                            context.console().json(report);
                            context.console().flush();
                        })
                        .run(site, List.of(Values.keyword(step, NodeReport.Step.class)), here);
            }
            return 0;
        }
    }
}
