package dev.reeve.cli;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.HostCommand;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.cli.remote.FleetContexts;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.manifest.ProjectName;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.http.SpecFetcher;
import dev.reeve.server.provisioning.DeployedSpec;
import dev.reeve.server.provisioning.SpecBundles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import tools.jackson.databind.JsonNode;

@Command(
        name = "config",
        description = {
            "Fetch this machine's spec from a server, and start it.",
            "To print a resolved manifest, use `reeve check`."
        },
        footer = """

        Example:
          REEVE_SERVER=https://10.0.0.1:44443 REEVE_TOKEN=... reeve config --fetch""")
final class ConfigCommand extends ReportingCommand {
    private static final String TOKEN = "REEVE_TOKEN";

    @Option(
            names = "--fetch",
            description = "Fetch the spec from REEVE_SERVER (a comma-separated list), using REEVE_TOKEN.")
    boolean fetch;

    @Option(names = "--timeout", paramLabel = "DURATION", description = "How long to keep trying. Default: 5m.")
    String timeout = "5m";

    @Option(names = "--apply", description = "Read the spec from stdin, as written by `reeve server export`.")
    boolean apply;

    @Option(names = "--status", paramLabel = "SPEC", description = "Show the status of this spec's services.")
    @Nullable
    String shown;

    @Option(
            names = "--remove",
            paramLabel = "SPEC",
            description = "Take this spec down. Also stops the agent if no other project is up.")
    @Nullable
    String removed;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        if (Collections.frequency(List.of(fetch, apply, shown != null, removed != null), true) != 1) {
            throw new InvalidValueException(
                    "Give one of --fetch, --apply, --status and --remove. To print a resolved manifest, use `reeve check`.");
        }
        context.home().expectOwn();
        if (removed != null) {
            return remove(context, new DeployedSpec(context.home(), removed));
        }
        if (shown != null) {
            return exec(context, new DeployedSpec(context.home(), shown), List.of("status"));
        }
        SpecBundles bundles = BundleCommands.bundles(context);
        SpecBundles.Opened bundle = apply ? bundles.open(CurrentProcess.standardInput()) : fetch(context, bundles);
        DeployedSpec deployment = new DeployedSpec(context.home(), bundle.spec());
        Set<String> kept = deployment.update(bundle, environment(context));
        if (!kept.isEmpty()) {
            context.console()
                    .warn("Kept the files that were changed on this machine, in " + deployment.directory() + ": "
                            + Values.listAbbreviated(List.copyOf(kept))
                            + ". Delete a file to get the repository's version.");
        }
        // A spec is its whole project, so any other service is an orphan.
        List<String> up = new ArrayList<>(List.of("up", "--remove-orphans"));
        if (!bundle.commit().isEmpty()) {
            up.addAll(List.of("--build", "--commit=" + bundle.commit()));
        }
        return exec(context, deployment, up);
    }

    private SpecBundles.Opened fetch(CommandEnvironment context, SpecBundles bundles)
            throws IOException, InterruptedException {
        List<ServerAddress> servers = ServerAddress.parseAll(variable(context, "REEVE_SERVER"));
        return new SpecFetcher(bundles, servers, variable(context, TOKEN), context.console()::note)
                .fetch(Values.parseNamed("--timeout", timeout, Durations::parse));
    }

    /** Replaces this process with a command on the spec's manifest. */
    private int exec(CommandEnvironment context, DeployedSpec deployment, List<String> verb) throws IOException {
        if (Files.notExists(deployment.manifest())) {
            throw new RefusedException(
                    ErrorCode.UNKNOWN_SPEC, "This machine does not have the spec " + deployment.spec() + ".");
        }
        List<String> command = reeve(verb);
        command.addAll(List.of("--file", deployment.manifest().toString()));
        if (json) {
            command.add("--json");
        }
        context.console().flush();
        CurrentProcess.exec(command, environment(context));
        throw new AssertionError("exec returned");
    }

    /** Keeps the spec's directory and volumes, because they may hold data. */
    private static int remove(CommandEnvironment context, DeployedSpec deployment)
            throws IOException, InterruptedException {
        if (Files.notExists(deployment.manifest())) {
            context.console().result(deployment.spec() + ": not on this machine");
            return 0;
        }
        // Projects are matched by manifest, because a renamed spec has run as several projects.
        new AgentControl(context).start();
        boolean others = false;
        JsonNode listing = Json.read(runReeve(context, "ls", "--json"), JsonNode.class);
        for (JsonNode project : listing.path("projects")) {
            Path manifest = Path.of(project.path("manifest").asString(""));
            if (manifest.equals(deployment.manifest().toRealPath())) {
                runReeve(context, "down", "--project", project.path("name").asString(""));
            } else {
                others = true;
            }
        }
        if (!others) {
            new AgentControl(context).stop(false);
        }
        Files.delete(deployment.manifest());
        context.console().result(deployment.spec() + ": removed");
        return 0;
    }

    private static String runReeve(CommandEnvironment context, String... arguments)
            throws IOException, InterruptedException {
        return new HostCommand(reeve(List.of(arguments)), environment(context), Path.of("/")).text();
    }

    /** Returns a command line for this machine's agent, even if the caller's context names a fleet. */
    private static List<String> reeve(List<String> arguments) {
        List<String> command = new ArrayList<>(arguments);
        command.addFirst(BuildDirectory.current().client().toString());
        command.add("--context=" + FleetContexts.LOCAL);
        return command;
    }

    /** Hides the token from the spec, and ignores any project name in the caller's environment. */
    private static Map<String, String> environment(CommandEnvironment context) {
        Map<String, String> environment = new HashMap<>(context.variables());
        environment.putAll(context.home().settings());
        environment.keySet().removeAll(List.of(TOKEN, ProjectName.VARIABLE));
        return environment;
    }

    private static String variable(CommandEnvironment context, String name) {
        String value = context.variables().getOrDefault(name, "").strip();
        if (value.isEmpty()) {
            throw new InvalidValueException(name + " is not set. `reeve token` on the server creates a token."
                    + " REEVE_SERVER looks like https://HOST:44443.");
        }
        return value;
    }
}
