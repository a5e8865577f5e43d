package dev.reeve.server.http;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileLocks;
import dev.reeve.base.linux.ListeningSocket;
import dev.reeve.base.linux.SystemdScopes;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.base.value.Port;
import dev.reeve.host.daemon.DaemonControl;
import dev.reeve.host.daemon.DaemonStatus;
import dev.reeve.host.daemon.DaemonUnit;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.daemon.UnitTemplates;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.ServerSettings;
import dev.reeve.server.provisioning.ServedRepositories;
import dev.reeve.server.provisioning.ServedSpecs;
import dev.reeve.server.trust.ServerKeyStore;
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

    private static final int MAX_FIRST_PROBES = 10;
    private static final Pattern LOCK = Pattern.compile("server-(\\d{1,5})\\.lock");

    private final ServerDaemon.Options options;

    public ServerControl(ServerDaemon.Options options) {
        this.options = options;
    }

    private DaemonControl daemon(Optional<DaemonUnit> unit) {
        return new DaemonControl(options.files(), options.build().shim(), this::health, unit);
    }

    private UnitTemplates units() throws IOException {
        return UnitTemplates.of(options.home(), options.build(), options.environment());
    }

    /** Empty unless systemd runs the server on this port. */
    public Optional<DaemonUnit> unit() throws IOException {
        UnitTemplates units = units();
        return DaemonUnit.find(units, units.serverService(options.port()), () -> units.server(options.port(), null));
    }

    public Sight status() throws IOException, InterruptedException {
        return sight(daemon(Optional.empty()).status());
    }

    public Sight sight(DaemonStatus status) throws IOException {
        int specs = new ServedSpecs(options.home()).names().size();
        return switch (status) {
            case DaemonStatus.NotRunning _ -> new Sight(false, null, options.port(), false, null, null, specs);
            case DaemonStatus.Unhealthy(int pid, String reason) ->
                new Sight(true, pid, options.port(), false, reason, uptime(pid), specs);
            case DaemonStatus.Healthy answering -> {
                String outage = outageOf(answering).orElse(null);
                yield new Sight(
                        true, answering.pid(), options.port(), outage == null, outage, uptime(answering.pid()), specs);
            }
        };
    }

    /** Another server would do no better without its store, so one that says this counts as answering. */
    private static Optional<String> outageOf(DaemonStatus.Healthy server) {
        return server.answer().lines().skip(1).findFirst();
    }

    /** A new server's first use of its store is slow on a small machine. */
    private DaemonControl.Started withVerdict(DaemonControl.Started started) throws IOException, InterruptedException {
        DaemonStatus.Healthy latest = started.daemon();
        for (int tries = 0;
                !started.alreadyRunning()
                        && tries < MAX_FIRST_PROBES
                        && outageOf(latest).equals(Optional.of(FleetRoutes.STORE_TIMEOUT));
                tries++) {
            if (daemon(Optional.empty()).status() instanceof DaemonStatus.Healthy answering) {
                latest = answering;
            }
        }
        return new DaemonControl.Started(latest, started.alreadyRunning(), started.replaced());
    }

    /** Leaves one that answers, unless it is of another build and Reeve or its unit can replace it. */
    public DaemonControl.Started start() throws IOException, InterruptedException {
        Optional<DaemonUnit> unit = unit();
        if (unit.isPresent() && (options.bind() != null || options.log() != null)) {
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED,
                    "systemd runs this server as " + unit.get().service()
                            + ", and keeps its log. `reeve server install --bind` changes its address.");
        }
        return new ServerControl(options.afterLast()).launch(unit);
    }

    /** Has systemd run it from now on, and take over from one that was started by hand, at that one's address. */
    public DaemonControl.Started install() throws IOException, InterruptedException {
        ServerDaemon.Options last = options.afterLast();
        new ServerControl(last).expectFit(unit().isEmpty());
        UnitTemplates units = units();
        if (daemon(Optional.empty()).status() instanceof DaemonStatus.Healthy running
                && isInForeground(running)
                && !SystemdScopes.runsIn(units.serverService(options.port()), running.pid())) {
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED,
                    "The server (PID " + running.pid() + ") runs in the foreground. Stop it there first.");
        }
        if (DaemonUnit.install(units, units.server(options.port(), last.bind()))) {
            daemon(unit()).stop(); // a socket takes a new address only when it starts
        }
        return launch(unit());
    }

    private static boolean isInForeground(DaemonStatus.Healthy server) {
        return server.answer().lines().limit(1).anyMatch(about -> about.endsWith(" false"));
    }

    /** A mistake must show before a working server makes way. */
    private ServerKeyStore expectFit(boolean needsPort) throws IOException, InterruptedException {
        ServerKeyStore credentials = ServerKeyStore.of(options.home()).require();
        options.home().expectOwn();
        ServerSettings _ = ServedRepositories.settingsOf(options.home());
        DaemonControl daemon = daemon(Optional.empty());
        if (needsPort && daemon.status() instanceof DaemonStatus.NotRunning) {
            Optional<String> holder = holderOf(options.port(), options.bind());
            if (holder.isPresent() && daemon.status() instanceof DaemonStatus.NotRunning) {
                throw new RefusedException(ErrorCode.DAEMON_FAILED, "The server did not start: " + holder.get() + ".");
            }
        }
        return credentials;
    }

    private DaemonControl.Started launch(Optional<DaemonUnit> unit) throws IOException, InterruptedException {
        ServerKeyStore credentials = expectFit(unit.isEmpty());
        List<String> arguments = new ArrayList<>(List.of("serve", "--detached", "--port=" + options.port()));
        Optional.ofNullable(options.bind()).ifPresent(address -> arguments.add("--bind=" + address));
        Optional.ofNullable(options.log()).ifPresent(file -> arguments.add("--log=" + file));
        Map<String, String> environment = new HashMap<>(options.environment());
        environment.keySet().retainAll(Set.of("PATH", "HOME"));
        environment.putAll(options.home().settings());
        environment.put("LC_ALL", "C.UTF-8");
        // While the server starts, since a JVM's first use of TLS is slow.
        Thread.ofPlatform().daemon().start(() -> warmUp(credentials));
        return withVerdict(daemon(unit).start(options.build().server(arguments), environment, running -> {
            boolean same = running.answer().startsWith(options.build().id() + " ");
            boolean ofUnit =
                    unit.filter(installed -> installed.runs(running.pid())).isPresent();
            return ofUnit ? same : isInForeground(running) || (same && unit.isEmpty());
        }));
    }

    /** Returns the PID that was stopped, if any ran. */
    public OptionalInt stop() throws IOException, InterruptedException {
        List<ListeningSocket> own = listeners(options.port(), null);
        OptionalInt pid = daemon(unit()).stop();
        options.forget();
        if (pid.isPresent() && listeners(options.port(), null).stream().anyMatch(own::contains) && own.size() == 1) {
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED,
                    "The server (PID " + pid.getAsInt() + ") has stopped, but "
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

    private static List<ListeningSocket> listeners(int port, @Nullable String bind) throws IOException {
        Port wanted = new Port(bind, null, new Port.Range(port, port), Port.Protocol.TCP);
        return ListeningSocket.allOfTcp().stream()
                .filter(listener -> wanted.overlaps(listener.port()))
                .toList();
    }

    /** Those of this home that run, on any port. */
    public static List<ServerAddress> running(ReeveHome home) throws IOException {
        List<ServerAddress> addresses = new ArrayList<>();
        for (Path file : Directories.list(home.state())) {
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
                .map(ListeningSocket::port)
                .filter(bound -> !bound.address().isAnyLocalAddress())
                .map(bound -> bound.address().getHostAddress())
                .findFirst()
                .orElse("127.0.0.1");
        return new ServerAddress(host, port);
    }

    private String health(Duration timeout) throws IOException {
        return new ServerClient(
                        addressOf(options.port()),
                        new PinnedTrustManager(ServerKeyStore.of(options.home()).fingerprint()))
                .health(timeout);
    }

    private static void warmUp(ServerKeyStore credentials) {
        try {
            new PinnedTrustManager(credentials.fingerprint())
                    .sockets()
                    .createSocket()
                    .close();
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
