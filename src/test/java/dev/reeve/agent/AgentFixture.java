package dev.reeve.agent;

import static java.util.stream.Collectors.joining;

import dev.reeve.agent.loop.EventLoop;
import dev.reeve.api.ChangeMode;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.ImageOptions;
import dev.reeve.api.request.Caller;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.request.UpOptions;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.daemon.UnitTemplates;
import dev.reeve.host.loader.LocalHost;
import dev.reeve.host.loader.ManifestLoader;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.settings.AgentSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** The real handler, loop and store in this process, with a {@link FakeRuntime} and a home in a temporary directory. */
public final class AgentFixture {
    final ReeveHome home;
    public final AgentEngine engine;

    /** The handler for the local user {@code ada}. */
    public final RequestHandler handler;

    public FakeRuntime runtime;

    private final Path directory;

    public AgentFixture(Path directory) throws IOException, InterruptedException {
        this.directory = directory;
        Map<String, String> environment = Map.of(
                "REEVE_HOME",
                directory.resolve("home").toString(),
                UnitTemplates.SWITCH,
                "no",
                "PATH",
                "/usr/bin:/bin");
        home = ReeveHome.of(environment, directory, CurrentProcess.uid());
        Directories.createPrivate(home.state());
        Agent.Options options = new Agent.Options(
                home, new BuildDirectory(directory.resolve("build")), false, false, false, environment);
        engine = new AgentEngine(
                AgentHost.of(options, AgentSettings.DEFAULT, EventLoop.now()),
                (_, _, events) -> {
                    runtime = new FakeRuntime(events);
                    return runtime;
                },
                () -> true,
                (_, _, _) -> MonotonicTime.NEVER);
        handler = engine.handler().forCaller(Caller.local("ada", null));
    }

    /** Writes {@code CHECKOUT/reeve.yaml} for the project shop, and reads it. {@code rest} is what follows {@code services:}. */
    public Project manifest(String checkout, String rest) throws IOException, InterruptedException {
        Path project = Files.createDirectories(directory.resolve(checkout));
        Files.writeString(project.resolve("reeve.yaml"), "name: shop\nservices: " + rest + "\n");
        ManifestOptions files =
                new ManifestOptions(project, Map.of("PATH", "/usr/bin:/bin"), List.of(), List.of(), null, List.of());
        return new ManifestLoader(new LocalHost(home::catalog), false).project(files, List.of(), null);
    }

    /** A real {@code up} waits for a service without a health check to stay up for a moment, so prefer {@code NO_WAIT}. */
    public ChangeResult up(Project manifest, ChangeMode mode) throws IOException, InterruptedException {
        return handler.handle(new ProjectRequest.Up(
                manifest, new UpOptions(true, false, false, ImageOptions.defaults(Map.of())), mode));
    }

    /** Each line of the audit log as its user, action, outcome and detail. */
    public List<String> audit() throws IOException {
        Path file = home.log().resolve("audit.log");
        return (Files.exists(file) ? Files.readAllLines(file) : List.<String>of())
                .stream()
                        .map(line -> Json.read(line, JsonNode.class))
                        .map(line -> Stream.of("user", "action", "outcome", "detail")
                                .map(field -> line.path(field).asString(""))
                                .collect(joining(" "))
                                .strip())
                        .toList();
    }

    public void stop() throws IOException, InterruptedException {
        engine.stop();
    }
}
