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
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import tools.jackson.databind.JsonNode;

@Command(
        name = "config",
        description = {
            "Get this machine's spec from a server, and bring it up.",
            "To see a manifest resolved, use `reeve check`."
        },
        footer = """

        Example:
          REEVE_SERVER=https://10.0.0.1:44443 REEVE_TOKEN=... reeve config --fetch""")
final class ConfigCommand extends StandaloneCommand {
    private static final String TOKEN = "REEVE_TOKEN";

    @Option(
            names = "--fetch",
            order = 1,
            description = "From REEVE_SERVER, which may list several with commas, by REEVE_TOKEN.")
    boolean fetch;

    @Option(
            names = "--timeout",
            order = 2,
            paramLabel = "DURATION",
            description = "How long to go on trying; 5m if unsaid.")
    String timeout = "5m";

    @Option(names = "--apply", order = 3, description = "From `reeve server export`, on standard input.")
    boolean apply;

    @Option(names = "--status", order = 4, paramLabel = "SPEC", description = "Show the status of that one's services.")
    @Nullable
    String shown;

    @Option(
            names = "--remove",
            order = 5,
            paramLabel = "SPEC",
            description = "Take that one down, and stop the agent if it has nothing else.")
    @Nullable
    String removed;

    @Option(names = "--json", order = 6, description = "Print JSON, as `up` or `status` does.")
    boolean json;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        if (Stream.of(fetch, apply, shown != null, removed != null)
                        .filter(given -> given)
                        .count()
                != 1) {
            throw new InvalidValueException(
                    "Give one of --fetch, --apply, --status and --remove. To see a manifest resolved, use `reeve check`.");
        }
        context.home().expectOwn();
        if (removed != null) {
            return remove(context, new DeployedSpec(context.home(), removed));
        }
        if (shown != null) {
            return become(context, new DeployedSpec(context.home(), shown), List.of("status"));
        }
        SpecBundles bundles = BundleCommands.bundles(context);
        SpecBundles.Opened parcel = apply ? bundles.open(CurrentProcess.standardInput()) : fetch(context, bundles);
        DeployedSpec deployment = new DeployedSpec(context.home(), parcel.spec());
        Set<String> kept = deployment.update(parcel, environment(context));
        if (!kept.isEmpty()) {
            context.console()
                    .warn("Left as this machine has changed them, in " + deployment.directory() + ": "
                            + Values.listAbbreviated(List.copyOf(kept)) + ". Delete one to get the repository's.");
        }
        // A spec is all of its project, so no file of it can have been forgotten.
        return become(
                context,
                deployment,
                parcel.commit().isEmpty()
                        ? List.of("up", "--remove-orphans")
                        : List.of("up", "--remove-orphans", "--build", "--commit=" + parcel.commit()));
    }

    private SpecBundles.Opened fetch(CommandEnvironment context, SpecBundles bundles)
            throws IOException, InterruptedException {
        List<ServerAddress> servers = ServerAddress.parseAll(variable(context, "REEVE_SERVER"));
        return new SpecFetcher(bundles, servers, variable(context, TOKEN), context.console()::note)
                .fetch(Durations.parse(timeout));
    }

    /** Returns only by throwing. */
    private int become(CommandEnvironment context, DeployedSpec deployment, List<String> verb) throws IOException {
        if (Files.notExists(deployment.manifest())) {
            throw new RefusedException(
                    ErrorCode.UNKNOWN_SPEC, "This machine does not have the spec " + deployment.spec() + ".");
        }
        context.console().flush();
        CurrentProcess.exec(
                reeve(Stream.of(
                                verb,
                                List.of("--file", deployment.manifest().toString()),
                                json ? List.of("--json") : List.<String>of())
                        .flatMap(List::stream)
                        .toList()),
                environment(context));
        throw new AssertionError("exec returned");
    }

    /** Its directory and its volumes stay, since they may hold data. */
    private static int remove(CommandEnvironment context, DeployedSpec deployment)
            throws IOException, InterruptedException {
        Function<List<String>, HostCommand> reeve =
                words -> new HostCommand(reeve(words), environment(context), Path.of("/"));
        if (Files.notExists(deployment.manifest())) {
            context.console().result(deployment.spec() + ": was not here");
            return 0;
        }
        // By its owner, since a spec that changed its name has run as several projects.
        new AgentControl(context).start();
        boolean others = false;
        for (JsonNode project : Json.read(reeve.apply(List.of("ls", "--json")).text(), JsonNode.class)
                .path("projects")) {
            if (Path.of(project.path("manifest").asString(""))
                    .equals(deployment.manifest().toRealPath())) {
                reeve.apply(List.of("down", "--project", project.path("name").asString("")))
                        .text();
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

    /** For this machine, whichever fleet the caller's context names. */
    private static List<String> reeve(List<String> arguments) {
        return Stream.of(
                        List.of(BuildDirectory.current().client().toString()),
                        arguments,
                        List.of("--context=" + FleetContexts.LOCAL))
                .flatMap(List::stream)
                .toList();
    }

    /** A spec has no use for the token, and is the same project whatever the caller's shell was about. */
    private static Map<String, String> environment(CommandEnvironment context) {
        Map<String, String> environment = new HashMap<>(context.caller().environment());
        environment.putAll(context.home().settings());
        environment.keySet().removeAll(List.of(TOKEN, ProjectName.VARIABLE));
        return environment;
    }

    private static String variable(CommandEnvironment context, String name) {
        String value = context.caller().environment().getOrDefault(name, "").strip();
        if (value.isEmpty()) {
            throw new InvalidValueException(
                    name
                            + " is not set. `reeve token` on the server makes a token, and REEVE_SERVER is like https://HOST:44443.");
        }
        return value;
    }
}
