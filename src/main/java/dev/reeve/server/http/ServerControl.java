package dev.reeve.server.http;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileLocks;
import dev.reeve.base.linux.ListeningSocket;
import dev.reeve.base.linux.SystemdScopes;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.base.value.Port;
import dev.reeve.host.daemon.DaemonControl;
import dev.reeve.host.daemon.DaemonFailure;
import dev.reeve.host.daemon.DaemonStatus;
import dev.reeve.host.daemon.DaemonUnit;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.daemon.UnitTemplates;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.settings.ServerSettings;
import dev.reeve.server.fleet.Fleet;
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

/** Starts, stops and checks the server on one port, from another process. */
public record ServerControl(ServerDaemon.Options options) {

    /** {@code pid} and {@code uptimeSeconds} are null unless it runs, and {@code reason} unless it is unhealthy. */
    public record Status(
            boolean running,
            @Nullable Integer pid,
            int port,
            boolean healthy,
            @Nullable String reason,
            @Nullable Long uptimeSeconds,
            int specs) {}

    private static final int MAX_FIRST_PROBES = 10;
    private static final Pattern LOCK = Pattern.compile("server-(\\d{1,5})\\.lock");

    private DaemonControl daemon(Optional<DaemonUnit> unit) {
        return new DaemonControl(options.files(), options.build().shim(), this::health, unit);
    }

    private DaemonStatus daemonStatus() throws IOException, InterruptedException {
        return daemon(Optional.empty()).status();
    }

    private UnitTemplates units() throws IOException {
        return UnitTemplates.of(options.home(), options.build(), options.environment());
    }

    /** Empty unless systemd runs the server on this port. */
    public Optional<DaemonUnit> unit() throws IOException {
        UnitTemplates units = units();
        return DaemonUnit.find(units, units.serverService(options.port()), () -> units.server(options.port(), null));
    }

    public Status status() throws IOException, InterruptedException {
        return describe(daemonStatus());
    }

    public Status describe(DaemonStatus status) throws IOException {
        int specs = new ServedSpecs(options.home()).names().size();
        return switch (status) {
            case DaemonStatus.NotRunning _ -> new Status(false, null, options.port(), false, null, null, specs);
            case DaemonStatus.Unhealthy(int pid, String reason) ->
                new Status(true, pid, options.port(), false, reason, uptime(pid), specs);
            case DaemonStatus.Healthy healthy -> {
                String outage = outageOf(healthy).orElse(null);
                yield new Status(
                        true, healthy.pid(), options.port(), outage == null, outage, uptime(healthy.pid()), specs);
            }
        };
    }

    /** Returns why the store is unavailable. Such a server is not replaced, as a new one would do no better. */
    private static Optional<String> outageOf(DaemonStatus.Healthy server) {
        return server.answer().lines().skip(1).findFirst();
    }

    /** Probes again while the store times out, because its first use is slow on a small machine. */
    private DaemonControl.Started awaitStore(DaemonControl.Started started) throws IOException, InterruptedException {
        DaemonStatus.Healthy latest = started.daemon();
        int probes = started.alreadyRunning() ? 0 : MAX_FIRST_PROBES;
        for (int i = 0; i < probes && outageOf(latest).equals(Optional.of(Fleet.STORE_TIMEOUT)); i++) {
            if (daemonStatus() instanceof DaemonStatus.Healthy healthy) {
                latest = healthy;
            }
        }
        return new DaemonControl.Started(latest, started.alreadyRunning(), started.replaced());
    }

    /** Starts the server. A healthy one is kept, unless it is another build that Reeve or systemd can replace. */
    public DaemonControl.Started start() throws IOException, InterruptedException {
        Optional<DaemonUnit> unit = unit();
        if (unit.isPresent() && (options.bind() != null || options.log() != null)) {
            throw DaemonFailure.of("systemd runs this server as " + unit.get().service()
                    + ", and keeps its log. `reeve server install --bind` changes its address.");
        }
        return new ServerControl(options.withSavedDefaults()).launch(unit);
    }

    /** Installs the systemd units, which take over the address of any server that was started manually. */
    public DaemonControl.Started install() throws IOException, InterruptedException {
        ServerDaemon.Options last = options.withSavedDefaults();
        new ServerControl(last).checkConfiguration(unit().isEmpty());
        UnitTemplates units = units();
        if (daemonStatus() instanceof DaemonStatus.Healthy running
                && isInForeground(running)
                && !SystemdScopes.runsIn(units.serverService(options.port()), running.pid())) {
            throw DaemonFailure.of(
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

    /** Checks the configuration, so that a mistake is reported before a working server is stopped. */
    private ServerKeyStore checkConfiguration(boolean needsPort) throws IOException, InterruptedException {
        ServerKeyStore keyStore = ServerKeyStore.of(options.home()).require();
        options.home().expectOwn();
        ServerSettings _ = ServedRepositories.settingsOf(options.home());

        if (needsPort && daemonStatus() instanceof DaemonStatus.NotRunning) {
            Optional<String> holder = holderOf(options.port(), options.bind());
            if (holder.isPresent() && daemonStatus() instanceof DaemonStatus.NotRunning) {
                throw DaemonFailure.of("The server did not start: " + holder.get() + ".");
            }
        }
        return keyStore;
    }

    private DaemonControl.Started launch(Optional<DaemonUnit> unit) throws IOException, InterruptedException {
        ServerKeyStore keyStore = checkConfiguration(unit.isEmpty());
        List<String> arguments = new ArrayList<>(List.of("serve", "--detached", "--port=" + options.port()));
        Optional.ofNullable(options.bind()).ifPresent(address -> arguments.add("--bind=" + address));
        Optional.ofNullable(options.log()).ifPresent(file -> arguments.add("--log=" + file));
        Map<String, String> environment = new HashMap<>(options.environment());
        environment.keySet().retainAll(Set.of("PATH", "HOME"));
        environment.putAll(options.home().settings());
        environment.put("LC_ALL", "C.UTF-8");
        // A JVM's first use of TLS is slow, so do it while the server starts.
        Thread.ofPlatform().daemon().start(() -> warmUp(keyStore));
        return awaitStore(daemon(unit).start(options.build().server(arguments), environment, running -> {
            boolean same = running.answer().startsWith(options.build().id() + " ");
            boolean ofUnit =
                    unit.filter(installed -> installed.runs(running.pid())).isPresent();
            return ofUnit ? same : isInForeground(running) || (same && unit.isEmpty());
        }));
    }

    /** Returns the PID that was stopped, if any ran. */
    public OptionalInt stop() throws IOException, InterruptedException {
        List<ListeningSocket> before = listeners(options.port(), null);
        OptionalInt pid = daemon(unit()).stop();
        options.forget();
        if (pid.isPresent()
                && before.size() == 1
                && listeners(options.port(), null).containsAll(before)) {
            String holder = holderOf(options.port(), null).orElse("its port was slow to close");
            throw DaemonFailure.of("The server (PID " + pid.getAsInt() + ") has stopped, but " + holder + ".");
        }
        return pid;
    }

    /** Returns a message that names the port's holder and the remedy, if the port is in use. */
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

    /** Returns the addresses of this home's running servers. */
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

    /** Reads the bound address from the kernel. */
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
        String authority = ServerKeyStore.of(options.home()).fingerprint();
        return new ServerClient(addressOf(options.port()), new PinnedTrustManager(authority)).health(timeout);
    }

    private static void warmUp(ServerKeyStore keyStore) {
        try {
            PinnedTrustManager pin = new PinnedTrustManager(keyStore.fingerprint());
            pin.socketFactory().createSocket().close();
        } catch (IOException ignored) {
            // The health check reports the same failure.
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
