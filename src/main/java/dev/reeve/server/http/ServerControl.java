package dev.reeve.server.http;

import dev.reeve.daemon.DaemonControl;
import dev.reeve.daemon.DaemonException;
import dev.reeve.daemon.DaemonStatus;
import dev.reeve.daemon.Home;
import dev.reeve.linux.FileLocks;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Listener;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.ServerSettings;
import dev.reeve.manifest.spec.Port;
import dev.reeve.server.Repositories;
import dev.reeve.server.Specs;
import dev.reeve.server.trust.Credentials;
import dev.reeve.server.trust.Pin;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Starts, stops and looks at the server on one port, from outside it. */
public final class ServerControl {

    /** {@code pid} and {@code uptimeSeconds} are null unless it runs, and {@code reason} unless it is unhealthy. */
    public record Sight(
            boolean running,
            @Nullable Integer pid,
            int port,
            boolean healthy,
            @Nullable String reason,
            @Nullable Long uptimeSeconds,
            int specs) {}

    private static final Pattern LOCK = Pattern.compile("server-(\\d{1,5})\\.lock");

    private final Server.Options options;
    private final DaemonControl daemon;

    public ServerControl(Server.Options options) {
        this.options = options;
        this.daemon = new DaemonControl(options.files(), options.build().shim(), this::health);
    }

    public Sight status() throws IOException, InterruptedException {
        return sight(daemon.status());
    }

    public Sight sight(DaemonStatus status) throws IOException {
        int specs = new Specs(options.home()).names().size();
        return switch (status) {
            case DaemonStatus.NotRunning _ -> new Sight(false, null, options.port(), false, null, null, specs);
            case DaemonStatus.Unhealthy(int pid, String reason) ->
                new Sight(true, pid, options.port(), false, reason, uptime(pid), specs);
            case DaemonStatus.Healthy(int pid, String _) ->
                new Sight(true, pid, options.port(), true, null, uptime(pid), specs);
        };
    }

    /** Leaves one that is healthy, unless it is of another build and in the background. */
    public DaemonControl.Started start() throws IOException, InterruptedException {
        return new ServerControl(options.afterLast()).launch();
    }

    private DaemonControl.Started launch() throws IOException, InterruptedException {
        Credentials credentials = Credentials.of(options.home()).require();
        options.home().expectOwn();
        ServerSettings _ = Repositories.settingsOf(
                options.home()); // a mistake in them must show before a working server makes way
        if (daemon.status() instanceof DaemonStatus.NotRunning) {
            Optional<String> holder = holderOf(options.port(), options.bind());
            if (holder.isPresent() && daemon.status() instanceof DaemonStatus.NotRunning) {
                throw new DaemonException("The server did not start: " + holder.get() + ".");
            }
        }
        List<String> arguments = new ArrayList<>(List.of("serve", "--detached", "--port=" + options.port()));
        Optional.ofNullable(options.bind()).ifPresent(address -> arguments.add("--bind=" + address));
        Optional.ofNullable(options.log()).ifPresent(file -> arguments.add("--log=" + file));
        Map<String, String> environment = new HashMap<>(options.environment());
        environment.keySet().retainAll(Set.of("PATH", "HOME"));
        environment.putAll(options.home().settings());
        environment.put("LC_ALL", "C.UTF-8");
        // While the server starts, since a JVM's first use of TLS is slow.
        Thread.ofPlatform().daemon().start(() -> warmUp(credentials));
        return daemon.start(
                options.build().server(arguments),
                environment,
                about -> about.equals(options.build().id() + " true") || about.endsWith(" false"));
    }

    /** Returns the PID that was stopped, if any ran. */
    public OptionalInt stop() throws IOException, InterruptedException {
        List<Listener> own = listeners(options.port(), null);
        OptionalInt pid = daemon.stop();
        options.forget();
        if (pid.isPresent() && listeners(options.port(), null).stream().anyMatch(own::contains) && own.size() == 1) {
            throw new DaemonException("The server (PID " + pid.getAsInt() + ") has stopped, but "
                    + holderOf(options.port(), null).orElse("its port was slow to close") + ".");
        }
        return pid;
    }

    /** Says who has the port, with the remedy. */
    static Optional<String> holderOf(int port, @Nullable String bind) throws IOException {
        return listeners(port, bind).stream()
                .findFirst()
                .map(listener -> "port " + port + " is in use by " + listener.holder()
                        + "; stop that, or choose another with --port");
    }

    private static List<Listener> listeners(int port, @Nullable String bind) throws IOException {
        Port wanted = new Port(bind, null, new Port.Range(port, port), Port.Protocol.TCP);
        return Listener.allOfTcp().stream()
                .filter(listener -> wanted.overlaps(listener.port()))
                .toList();
    }

    /** Those of this home that run, on any port. */
    public static List<ServerAddress> running(Home home) throws IOException {
        List<ServerAddress> addresses = new ArrayList<>();
        for (Path file : Folders.list(home.state())) {
            Matcher lock = LOCK.matcher(file.getFileName().toString());
            if (lock.matches() && FileLocks.holder(file).isPresent()) {
                addresses.add(addressOf(Integer.parseInt(lock.group(1))));
            }
        }
        return addresses;
    }

    /** Where it listens is the kernel's to say. */
    private static ServerAddress addressOf(int port) throws IOException {
        String host = listeners(port, null).stream()
                .map(Listener::port)
                .filter(bound -> !bound.address().isAnyLocalAddress())
                .map(bound -> bound.address().getHostAddress())
                .findFirst()
                .orElse("127.0.0.1");
        return new ServerAddress(host, port);
    }

    private String health(Duration timeout) throws IOException {
        return new ServerClient(
                        addressOf(options.port()),
                        new Pin(Credentials.of(options.home()).fingerprint()))
                .health(timeout);
    }

    private static void warmUp(Credentials credentials) {
        try {
            new Pin(credentials.fingerprint()).sockets().createSocket().close();
        } catch (IOException toldByTheHealthCheck) {
            // Which does the same.
        }
    }

    private static @Nullable Long uptime(int pid) {
        return ProcessHandle.of(pid)
                .flatMap(process -> process.info().startInstant())
                .map(started ->
                        Math.max(0, Duration.between(started, Instant.now()).toSeconds()))
                .orElse(null);
    }
}
