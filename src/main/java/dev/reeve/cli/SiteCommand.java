package dev.reeve.cli;

import static dev.reeve.api.TextStyle.GREEN;
import static dev.reeve.api.TextStyle.RED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.value.Values;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.manifest.settings.Site;
import dev.reeve.server.site.InterruptHandler;
import dev.reeve.server.site.SiteNodeReport;
import dev.reeve.server.site.SiteNodeReport.Result;
import dev.reeve.server.site.SiteOperator;
import dev.reeve.server.site.SshTarget;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "site",
        description = "Create, verify or destroy a tree of machines over ssh.",
        subcommands = {
            SiteCommand.Create.class,
            SiteCommand.Verify.class,
            SiteCommand.Destroy.class,
            SiteCommand.TestRun.class,
            SiteCommand.Walk.class
        },
        footer = """

        Examples:
          reeve site create -M site.yaml
          reeve site test -M site.yaml -H root@hub --json""")
final class SiteCommand extends ParentCommand {
    static SshTarget localTarget(CommandEnvironment context, Path directory) {
        Map<String, String> environment = new HashMap<>(context.variables());
        environment.computeIfPresent(
                "REEVE_HOME", (name, given) -> context.home().settings().getOrDefault(name, given));
        return new SshTarget(null, BuildDirectory.current(), environment, directory);
    }

    abstract static class SiteSubcommand extends ReportingCommand {
        @Option(
                names = {"-M", "--manifest"},
                paramLabel = "FILE",
                description = "The site file. Default: site.yaml.")
        String file = "site.yaml";

        @Option(
                names = {"-H", "--host"},
                paramLabel = "HOST",
                description = "The machine with the server and the specs. Default: this one.")
        @Nullable
        String host;

        private final List<SiteNodeReport.Step> steps;

        SiteSubcommand(SiteNodeReport.Step... steps) {
            this.steps = List.of(steps);
        }

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            Path path = context.callerFile(file);
            Site site = read(path, context);
            SshTarget here = localTarget(context, requireNonNull(path.getParent()));
            Console console = context.console();
            List<SiteNodeReport> results = new ArrayList<>();
            boolean force = this instanceof Destroy destroy && destroy.force;
            SiteOperator operator = new SiteOperator(here, context.home(), force, report -> {
                String outcome = "";
                if (report.result() != Result.NOTE) {
                    results.add(report);
                    outcome = Values.name(report.step()) + " " + Values.name(report.result()) + ": ";
                }
                console.note(report.node() + ": " + outcome + report.message());
            });
            boolean ok;
            try (InterruptHandler _ = new InterruptHandler()) {
                ok = operator.run(site, steps, host == null ? here : here.at(host));
            }
            if (json) {
                console.json(Map.of("ok", ok, "results", results));
            } else {
                print(console, results);
            }
            if (!ok) {
                console.note("Nothing was rolled back. Run the command again to continue.");
            }
            return ok ? 0 : console.fail(ErrorCode.NODE_FAILED, "A step failed on at least one node.");
        }

        private Site read(Path path, CommandEnvironment context) {
            try {
                return Site.read(path, context.host());
            } catch (IOException unreadable) {
                throw new InvalidValueException(
                        "Cannot read " + file + ": " + unreadable.getMessage() + ". Name the site with -M.");
            }
        }

        private static void print(Console console, List<SiteNodeReport> results) {
            results.sort(Comparator.comparing(SiteNodeReport::step).thenComparing(SiteNodeReport::node));
            new TextTable<>(results)
                    .column("NODE", SiteNodeReport::node)
                    .column("STEP", each -> Values.name(each.step()))
                    .column(
                            "RESULT",
                            each -> new TextTable.Cell(each.result(), each.result() == Result.OK ? GREEN : RED))
                    .column("TIME", each -> formatSeconds(each.seconds()))
                    .column("DETAIL", SiteNodeReport::message)
                    .print(console);
        }
    }

    @Command(name = "create", description = "Create the missing machines, and deploy each one's spec, parents first.")
    static final class Create extends SiteSubcommand {
        Create() {
            super(SiteNodeReport.Step.CREATE);
        }
    }

    @Command(name = "verify", description = "Exit 0 if all services on all nodes are healthy.")
    static final class Verify extends SiteSubcommand {
        Verify() {
            super(SiteNodeReport.Step.VERIFY);
        }
    }

    @Command(name = "destroy", description = "Take each node's spec down and run its destroy command, children first.")
    static final class Destroy extends SiteSubcommand {
        @Option(
                names = "--force",
                description = "Also destroy nodes that refuse the login, or whose children are unreachable.")
        boolean force;

        Destroy() {
            super(SiteNodeReport.Step.DESTROY);
        }
    }

    @Command(
            name = "test",
            description = "Create, verify and destroy. After a failure, keeps the machines for debugging.")
    static final class TestRun extends SiteSubcommand {
        TestRun() {
            super(SiteNodeReport.Step.values());
        }
    }

    /** A parent runs this on a node with children. It reads the site as a JSON line, and prints one for each report. */
    @Command(name = "walk", hidden = true)
    static final class Walk extends ExecutableCommand {
        @Parameters(index = "0", paramLabel = "STEP")
        String step = "";

        @Option(names = "--force", arity = "1")
        boolean force;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            InputStream input = CurrentProcess.standardInput();
            String line = new BufferedReader(new InputStreamReader(input, UTF_8)).readLine();
            Site site = Json.read(requireNonNullElse(line, ""), Site.class);
            SshTarget here = localTarget(context, context.caller().directory());
            try (InterruptHandler interruption = new InterruptHandler()) {
                interruption.watch(input);
                SiteOperator operator = new SiteOperator(here, context.home(), force, report -> {
                    context.console().json(report);
                    context.console().flush();
                });
                operator.run(site, List.of(Values.keyword(step, SiteNodeReport.Step.class)), here);
            }
            return 0;
        }
    }
}
