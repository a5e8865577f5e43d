package dev.reeve;

import static java.util.Objects.requireNonNull;

import dev.reeve.agent.Agent;
import dev.reeve.api.AgentInfo;
import dev.reeve.api.CommandContext;
import dev.reeve.api.TerminalInput;
import dev.reeve.api.rest.AgentClient;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.HostProgram;
import dev.reeve.cli.Cli;
import dev.reeve.host.daemon.AgentEnvironment;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.daemon.UnitTemplates;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.sqlite.util.LibraryLoaderUtil;

/**
 * The last step of a build. It unpacks SQLite's library into the build's directory, then runs typical commands
 * against an agent in a scratch directory, so that the JVM can record the classes for its start-up cache.
 */
public final class Training {
    private static final String MANIFEST = """
            name: training
            x-shared: &shared {environment: {A: "${UNSET:-b}"}, stop_grace_period: 1s}
            services:
              job: {command: [/bin/sh, -c, "echo level=info msg=done"]}
              first:
                <<: *shared
                command: sleep 60
                healthcheck: {test: "true", interval: 5s}
              second:
                command: sleep 60
                restart: always
                backoff: {initial: 0s}
                ports: ["127.0.0.1:9:9/udp"]
                depends_on: {first: {condition: service_healthy}, job: {condition: service_completed_successfully}}
            """;

    private static final List<String> COMMANDS = List.of(
            "check",
            "up",
            "up --dry-run",
            "kill second",
            "status",
            "status --json",
            "ls",
            "logs",
            "logs --json",
            "events",
            "restart first",
            "stop",
            "--help",
            "down");

    private Training() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        BuildDirectory build = BuildDirectory.current();
        unpackSqlite(build.folder());
        Path scratch = Path.of(arguments[0]);
        Path manifest = Files.writeString(scratch.resolve("reeve.yaml"), MANIFEST);
        Map<String, String> environment = Map.ofEntries(
                Map.entry("REEVE_HOME", scratch.toString()),
                Map.entry(UnitTemplates.SWITCH, "no"),
                Map.entry("COMPOSE_FILE", manifest.toString()),
                Map.entry("PATH", System.getenv().getOrDefault("PATH", "")));
        ReeveHome home = ReeveHome.of(environment, scratch, CurrentProcess.uid());
        Map<String, String> own = new AgentEnvironment(home).forFreshStart(environment);
        try (Agent _ = new Agent(new Agent.Options(home, build, false, false, false, own), Cli::runInAgent)) {
            Json.read(new AgentClient(home.agentSocket()).health(Duration.ofMinutes(1)), AgentInfo.class);
            for (String command : COMMANDS) {
                List<String> words = new ArrayList<>(List.of(build.client().toString()));
                words.addAll(List.of(command.split(" ", -1)));
                Process client = HostProgram.start(words, environment);
                if (client.waitFor() != 0) {
                    System.err.write(client.getErrorStream().readAllBytes());
                }
            }
        }
        OutputStream ignored = OutputStream.nullOutputStream();
        Cli.runInOwnProcess(new CommandContext(
                List.of("agent", "status"),
                scratch,
                environment,
                TerminalInput.NONE,
                ignored,
                ignored,
                new CommandContext.Terminal(false, false, 0, 0),
                _ -> {}));
    }

    /** Otherwise the driver would copy the library to /tmp at every start, and leave it there at every crash. */
    private static void unpackSqlite(Path directory) throws IOException {
        String name = LibraryLoaderUtil.getNativeLibName();
        try (InputStream library = LibraryLoaderUtil.class.getResourceAsStream(
                LibraryLoaderUtil.getNativeLibResourcePath() + "/" + name)) {
            Files.copy(
                    requireNonNull(library, "SQLite has no library for this machine"),
                    directory.resolve(name),
                    StandardCopyOption.REPLACE_EXISTING);
        }
    }
}
