package dev.reeve.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;
import tools.jackson.databind.JsonNode;

/**
 * A directory for the project {@code shop}, and the commands that a test runs in it.
 *
 * @param <R> how the commands run
 */
public abstract class TestMachine<R extends CommandRun> {
    public final Path directory;
    public final Map<String, String> environment = new HashMap<>();

    protected TestMachine(Path base) {
        directory = base.resolve("shop");
    }

    public abstract Path home();

    /** Starts a command of Reeve. Spaces separate the arguments. */
    public abstract R startReeve(String arguments);

    /** Runs a command of Reeve, which must succeed. */
    public R reeve(String arguments) {
        R run = startReeve(arguments);
        run.exits(0);
        return run;
    }

    public void manifest(String services) {
        manifest(services, "");
    }

    public void manifest(String services, String topLevel) {
        write("reeve.yaml", "services:\n" + services.indent(2) + topLevel);
    }

    public void write(String name, String text) {
        TestFiles.write(directory.resolve(name), text);
    }

    public String read(String name) {
        return TestFiles.read(directory.resolve(name));
    }

    public R up(String services, String topLevel) {
        manifest(services, topLevel);
        return reeve("up");
    }

    public R up(String services) {
        manifest(services);
        return reeve("up");
    }

    public List<JsonNode> services() {
        return reeve("status --json").json().get("services").valueStream().toList();
    }

    public JsonNode service(String name) {
        return services().stream()
                .filter(service -> service.get("name").asString().equals(name))
                .findFirst()
                .orElseThrow();
    }

    public String state(String name) {
        return service(name).get("state").asString();
    }

    public String logs(String service) {
        return reeve("logs --raw --tail all " + service).out();
    }

    /** Returns the messages of the project's events, each prefixed with its service's name. */
    public List<String> events() {
        return reeve("events --json --tail all").jsonLines().stream()
                .map(event -> (event.get("service").isNull()
                                ? ""
                                : event.get("service").asString() + " ")
                        + event.get("message").asString())
                .toList();
    }

    /** Retries until the assertion passes. The interval grows, because many assertions start a command. */
    public static void eventually(ThrowingRunnable assertion) {
        long began = System.nanoTime();
        Awaitility.await()
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(
                        (_, _) -> Duration.ofMillis(Math.clamp((System.nanoTime() - began) / 4_000_000, 50, 2000)))
                .atMost(Duration.ofSeconds(60))
                .untilAsserted(assertion);
    }

    public static int freePort() {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
