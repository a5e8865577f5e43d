package dev.reeve.host.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Descriptor;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.FileLocks;
import dev.reeve.base.linux.SystemdNotifier;
import dev.reeve.manifest.InvalidManifestException;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Optional;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;

/** A daemon's own side: its lock, its PID file, its word to the parent, and its log. */
public final class DaemonProcess implements Closeable {
    static final String READY = "ready";

    private static final Descriptor READY_PIPE = new Descriptor(3);
    private static final long MAX_LOG_BYTES = 10 << 20;

    private final DaemonFiles files;
    private final FileChannel lock;
    private final Object lockIdentity;

    private DaemonProcess(DaemonFiles files, FileChannel lock) throws IOException {
        this.files = files;
        this.lock = lock;
        this.lockIdentity = identity(files.lock());
    }

    /** Becomes the one daemon of these files, for as long as this process lives. */
    public static DaemonProcess claim(DaemonFiles files) throws IOException {
        CurrentProcess.makeFilesPrivate();
        files.createDirectories();
        FileChannel lock = FileChannel.open(files.lock(), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        if (lock.tryLock() == null) {
            lock.close();
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED,
                    "The " + files.name() + " is already running (PID "
                            + FileLocks.holder(files.lock()).orElse(0) + ").");
        }
        Files.deleteIfExists(files.pid());
        return new DaemonProcess(files, lock);
    }

    /** Call once the daemon listens. */
    public void writePidFile() throws IOException {
        try {
            Directories.replaceUnsynced(files.pid(), ProcessHandle.current().pid() + "\n");
        } catch (IOException failure) {
            // A full disk must not keep services from being looked after.

            String fate = files.leaveEmptyPidFile() ? "empty" : "missing";
            LoggerFactory.getLogger(DaemonProcess.class).warn("the PID file is {}: {}", fate, Errno.explain(failure));
        }
        lock.write(ByteBuffer.wrap(listeningMark(ProcessHandle.current().pid()).getBytes(UTF_8)), 0);
    }

    /** What the lock file begins with once its holder listens. The PID file may be deleted under a daemon. */
    static String listeningMark(long pid) {
        return pid + "\n";
    }

    /**
     * Makes this process a daemon, which a signal stops. Throws if it cannot start.
     *
     * @param detached whether {@link DaemonControl} started it, and waits for its word
     */
    public static <T> T host(String name, boolean detached, BackgroundTasks.Work<T> start, Consumer<T> stop)
            throws InterruptedException {
        // State that a bug has touched is not to be trusted. The next daemon rebuilds it, and services never notice.
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            LoggerFactory.getLogger(DaemonProcess.class)
                    .error("the {} exits after a failure in thread '{}'", name, thread.getName(), failure);
            Runtime.getRuntime().halt(1);
        });
        T daemon;
        try {
            daemon = start.run();
        } catch (IOException | RefusedException | InvalidManifestException failure) {
            String reason =
                    failure instanceof IOException io ? Errno.explain(io) + "." : requireNonNull(failure.getMessage());
            if (detached) {
                tellParent(Optional.of(reason));
            }
            SystemdNotifier.failed(reason);
            throw new RefusedException(ErrorCode.DAEMON_FAILED, "The " + name + " did not start: " + reason, failure);
        }
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            SystemdNotifier.stopping();
            stop.accept(daemon);
            Runtime.getRuntime().halt(0);
        }));
        if (detached) {
            tellParent(Optional.empty());
        }
        SystemdNotifier.ready();
        return daemon;
    }

    /** Says that it is ready, or else why it will exit. */
    private static void tellParent(Optional<String> failure) {
        try (READY_PIPE) {
            READY_PIPE.write(failure.orElse(READY).replace('\n', ' ') + "\n");
        } catch (IOException parentGone) {
            // The daemon does not depend on whoever started it.
        }
    }

    /** False once the lock file was deleted, after which a second daemon could start. */
    public boolean holdsLock() {
        try {
            return identity(files.lock()).equals(lockIdentity);
        } catch (IOException failure) {
            return !(failure instanceof NoSuchFileException);
        }
    }

    /** Copies and truncates, because the log is this process's own stdout and stderr, open for appending. */
    public void rotateLog() throws IOException {
        if (Files.exists(files.log()) && Files.size(files.log()) > MAX_LOG_BYTES) {
            synchronized (System.err) {
                Files.copy(
                        files.log(),
                        files.log().resolveSibling(files.log().getFileName() + ".1"),
                        StandardCopyOption.REPLACE_EXISTING);
                Files.write(files.log(), new byte[0]);
            }
        }
    }

    private static Object identity(Path file) throws IOException {
        return Files.readAttributes(file, BasicFileAttributes.class).fileKey();
    }

    @Override
    public void close() throws IOException {
        try (lock) {
            Files.deleteIfExists(files.pid());
        }
    }
}
