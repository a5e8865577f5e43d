package dev.reeve.server.http;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.SocketActivation;
import dev.reeve.base.linux.SystemdNotifier;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.daemon.DaemonFailure;
import dev.reeve.host.daemon.DaemonFiles;
import dev.reeve.host.daemon.DaemonProcess;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.server.provisioning.ServedRepositories;
import dev.reeve.server.trust.ServerKeyStore;
import java.io.IOException;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Future;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Wires a server together. */
public final class ServerDaemon {
    private static final Logger LOG = LoggerFactory.getLogger(ServerDaemon.class);
    private static final int FORMAT_VERSION = 1;
    private static final Duration TICK = Duration.ofSeconds(1);
    private static final long TICKS_PER_RENEWAL = 60;

    /**
     * A server's options.
     *
     * @param bind null for every address
     * @param log null for the default file, which is not written in the foreground
     * @param detached whether {@link DaemonControl} started it, and is waiting for it to report readiness
     */
    public record Options(
            ReeveHome home,
            BuildDirectory build,
            Map<String, String> environment,
            int port,
            @Nullable String bind,
            @Nullable Path log,
            boolean detached) {
        private record SavedOptions(
                int version,
                @Nullable String bind,
                @Nullable String log) {}

        /** Fills in an unset address and log from the last server, so that a replacement is not more exposed. */
        Options withSavedDefaults() throws IOException {
            SavedOptions last = StoredJson.read(savedFile(), FORMAT_VERSION, SavedOptions.class)
                    .orElse(new SavedOptions(FORMAT_VERSION, null, null));
            Path logFile = log != null || last.log() == null ? log : Path.of(last.log());
            return new Options(home, build, environment, port, bind != null ? bind : last.bind(), logFile, detached);
        }

        void remember() throws IOException {
            Directories.replace(
                    savedFile(), Json.write(new SavedOptions(FORMAT_VERSION, bind, Objects.toString(log, null))));
        }

        void forget() throws IOException {
            Files.deleteIfExists(savedFile());
        }

        private Path savedFile() {
            return home.state().resolve("server-" + port + ".json");
        }

        DaemonFiles files() {
            DaemonFiles usual = home.daemon("server-" + port);
            return new DaemonFiles("server", usual.lock(), usual.pid(), requireNonNullElse(log, usual.log()));
        }
    }

    private final Options options;
    private final DaemonProcess daemon;
    private final PreAuthLimiter limiter = new PreAuthLimiter();
    private final HttpsServer https;

    /** Starts listening before it returns. */
    public ServerDaemon(Options options) throws IOException, InterruptedException {
        this.options = options;
        ServerKeyStore.of(options.home()).require();
        // Loads the certificate in parallel with Jetty.
        Future<SSLContext> tls = Threads.submit("certificate", () -> HttpsServer.contextOf(identity()));
        daemon = DaemonProcess.claim(options.files());
        FleetRoutes fleet = new FleetRoutes(options, limiter, this::renew);
        https = new HttpsServer(options.bind(), options.port(), limiter, new ServerRoutes(options, limiter, fleet));
        Optional<ServerSocketChannel> inherited = SocketActivation.takeListener();
        if (inherited.isPresent()) {
            https.listenOn(inherited.get());
        }
        https.listen(BackgroundTasks.resultOf(tls));
        options.remember();
        daemon.writePidFile();
        fleet.resume();
        LOG.info(
                "server {} (build {}) listens on port {} as PID {}",
                BuildDirectory.version(),
                options.build().id(),
                options.port(),
                ProcessHandle.current().pid());
    }

    /** Runs a server until a signal ends this process. Throws if it cannot start. */
    public static void run(Options options) throws InterruptedException {
        ServerDaemon server =
                DaemonProcess.host("server", options.detached(), () -> new ServerDaemon(options), ServerDaemon::close);
        SystemdNotifier.pingInterval().ifPresent(server.https::pingEvery);
        server.maintain();
    }

    private KeyStore identity() throws IOException, InterruptedException {
        return ServerKeyStore.of(options.home())
                .identity(ServedRepositories.settingsOf(options.home()).names());
    }

    private void renew() throws IOException, InterruptedException {
        https.renew(identity());
    }

    private void maintain() throws InterruptedException {
        for (long ticks = 1; ; ticks++) {
            Thread.sleep(TICK);
            if (!daemon.holdsLock()) {
                throw DaemonFailure.of("The server's state directory was deleted, so no command could find it.");
            }
            limiter.dropOverdue();
            try {
                daemon.rotateLog();
                if (ticks % TICKS_PER_RENEWAL == 0) {
                    renew();
                }
            } catch (IOException | InvalidManifestException failure) {
                LOG.warn("cannot rotate this log or renew the certificate: {}", failure.getMessage());
            }
        }
    }

    /** Connections stay open until the process exits. */
    public void close() {
        try {
            // A detached server may be exiting for a replacement, so only the stop command deletes its options.
            if (!options.detached()) {
                options.forget();
            }
            daemon.close();
            LOG.info("server stopped");
        } catch (IOException failure) {
            LOG.warn("cannot clean up while stopping: {}", Errno.explain(failure));
        }
    }
}
