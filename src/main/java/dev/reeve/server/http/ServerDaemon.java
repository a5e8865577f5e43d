package dev.reeve.server.http;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.SocketActivation;
import dev.reeve.base.linux.SystemdNotifier;
import dev.reeve.host.daemon.BuildDirectory;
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
import java.util.concurrent.FutureTask;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Wires a server together. */
public final class ServerDaemon {
    private static final Logger LOG = LoggerFactory.getLogger(ServerDaemon.class);
    private static final int NOTE_VERSION = 1;
    private static final Duration PAUSE = Duration.ofSeconds(1);
    private static final long PAUSES_BETWEEN_RENEWALS = 60;

    /**
     * How a server runs.
     *
     * @param bind null for every address
     * @param log null for the usual, which is not written in the foreground
     * @param detached whether {@link DaemonControl} started it, and waits for its word
     */
    public record Options(
            ReeveHome home,
            BuildDirectory build,
            Map<String, String> environment,
            int port,
            @Nullable String bind,
            @Nullable Path log,
            boolean detached) {
        private record Note(
                int version,
                @Nullable String bind,
                @Nullable String log) {}

        /** With the address and the log of one that was not stopped, where these say none. A replacement must not listen wider. */
        Options afterLast() throws IOException {
            Note last = StoredJson.read(note(), NOTE_VERSION, Note.class).orElse(new Note(NOTE_VERSION, null, null));
            return new Options(
                    home,
                    build,
                    environment,
                    port,
                    bind != null ? bind : last.bind(),
                    log != null || last.log() == null ? log : Path.of(last.log()),
                    detached);
        }

        void remember() throws IOException {
            Directories.replace(note(), Json.write(new Note(NOTE_VERSION, bind, Objects.toString(log, null))));
        }

        void forget() throws IOException {
            Files.deleteIfExists(note());
        }

        private Path note() {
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

    /** It listens once this returns. */
    public ServerDaemon(Options options) throws IOException, InterruptedException {
        this.options = options;
        ServerKeyStore.of(options.home()).require();
        // On a second core, while this thread loads Jetty.
        FutureTask<SSLContext> tls = new FutureTask<>(() -> HttpsServer.contextOf(identity()));
        Thread.ofPlatform().daemon().start(tls);
        daemon = DaemonProcess.claim(options.files());
        FleetRoutes fleet = new FleetRoutes(options, limiter, this::renew);
        https = new HttpsServer(options.bind(), options.port(), limiter, new ServerRoutes(options, limiter, fleet));
        Optional<ServerSocketChannel> given = SocketActivation.takeListener();
        if (given.isPresent()) {
            https.take(given.get());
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
        SystemdNotifier.pingPause().ifPresent(server.https::pingEvery);
        server.keepUp();
    }

    private KeyStore identity() throws IOException, InterruptedException {
        return ServerKeyStore.of(options.home())
                .identity(ServedRepositories.settingsOf(options.home()).names());
    }

    private void renew() throws IOException, InterruptedException {
        https.renew(identity());
    }

    private void keepUp() throws InterruptedException {
        for (long pauses = 1; ; pauses++) {
            Thread.sleep(PAUSE);
            if (!daemon.holdsLock()) {
                throw new RefusedException(
                        ErrorCode.DAEMON_FAILED,
                        "The server's state directory was deleted, so no command could find it.");
            }
            limiter.dropOverdue();
            try {
                daemon.rotateLog();
                if (pauses % PAUSES_BETWEEN_RENEWALS == 0) {
                    renew();
                }
            } catch (IOException | InvalidManifestException failure) {
                LOG.warn("cannot rotate this log or renew the certificate: {}", failure.getMessage());
            }
        }
    }

    /** Its connections end with the process. */
    public void close() {
        try {
            // One in the background may only be making way. The command that stops it forgets its address.
            if (!options.detached()) {
                options.forget();
            }
            daemon.close();
            LOG.info("server stopped");
        } catch (IOException failure) {
            LOG.warn("server stopped untidily: {}", Errno.explain(failure));
        }
    }
}
