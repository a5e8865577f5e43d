package dev.reeve.host.daemon;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.FileLocks;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Signal;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Predicate;

/**
 * Starts, stops and checks a daemon from another process, through systemd if its unit is installed. A file lock
 * serialises starts and stops.
 */
public record DaemonControl(DaemonFiles files, Path shim, HealthProbe probe, Optional<DaemonUnit> unit) {
    static final Duration START_TIMEOUT = Duration.ofMinutes(1);
    static final Duration STOP_GRACE = Duration.ofSeconds(5);

    private static final Duration HEALTH_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration KEEPER_GRACE = Duration.ofSeconds(1);
    private static final Duration KILL_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration CONTROL_LOCK_TIMEOUT = Duration.ofMinutes(2);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(10);
    private static final int MAX_FIRST_TRIES = 3;

    /** Returns the daemon's answer, or throws if it is not healthy. */
    public interface HealthProbe {
        String ask(Duration timeout) throws IOException, InterruptedException;
    }

    /** A way to start a daemon without systemd. */
    public interface Launch {
        /** Stops any running daemon and starts a new one. Returns the old PID once the new daemon is ready. */
        OptionalInt replace(DaemonStatus found) throws IOException, InterruptedException;
    }

    /** {@code replaced} is the PID of the daemon that was stopped, if any. */
    public record Started(DaemonStatus.Healthy daemon, boolean alreadyRunning, OptionalInt replaced) {
        public String state() {
            return alreadyRunning ? "already running" : "started";
        }
    }

    public DaemonStatus status() throws IOException, InterruptedException {
        return status(HEALTH_TIMEOUT);
    }

    private DaemonStatus status(Duration timeout) throws IOException, InterruptedException {
        OptionalInt holder = FileLocks.holder(files.lock());
        if (holder.isEmpty()) {
            return new DaemonStatus.NotRunning(hasPidFileOfThisBoot() || Keeper.runsFor(files));
        }
        try {
            return new DaemonStatus.Healthy(holder.getAsInt(), probe.ask(timeout));
        } catch (IOException failure) {
            return FileLocks.holder(files.lock()).equals(holder)
                    ? new DaemonStatus.Unhealthy(holder.getAsInt(), Errno.reason(failure))
                    : status(timeout);
        }
    }

    private boolean hasPidFileOfThisBoot() throws IOException {
        try {
            return Files.getLastModifiedTime(files.pid()).toInstant().isAfter(CurrentProcess.bootTime());
        } catch (FileSystemException absent) {
            return false;
        }
    }

    /** Like {@link #status}, but first waits for any start or stop in progress. */
    public DaemonStatus settledStatus() throws IOException, InterruptedException {
        if (Files.notExists(files.lock())) {
            return new DaemonStatus.NotRunning(false);
        }
        try (FileChannel _ = acquireControlLock()) {
            return statusOnceStarted();
        }
    }

    /** Keeps a healthy daemon that is {@code acceptable}, and replaces any other. A unit ignores {@code command}. */
    public Started start(
            List<String> command, Map<String, String> environment, Predicate<DaemonStatus.Healthy> acceptable)
            throws IOException, InterruptedException {
        return start(_ -> launch(command, environment), acceptable, () -> {});
    }

    /** If {@code beforeReplacing} throws, the current daemon keeps running. */
    public Started start(Launch launch, Predicate<DaemonStatus.Healthy> acceptable, Runnable beforeReplacing)
            throws IOException, InterruptedException {
        files.createDirectories();
        try (FileChannel _ = acquireControlLock()) {
            DaemonStatus found = statusOnceStarted();
            if (found instanceof DaemonStatus.Healthy healthy && acceptable.test(healthy)) {
                return new Started(healthy, true, OptionalInt.empty());
            }
            if (!(found instanceof DaemonStatus.NotRunning)) {
                beforeReplacing.run();
            }
            OptionalInt replaced;
            try {
                replaced = unit.isPresent() ? launch(unit.get()) : launch.replace(found);
            } catch (IOException | RefusedException failure) {
                if (found instanceof DaemonStatus.NotRunning(boolean crashed) && crashed) {
                    files.leaveEmptyPidFile(); // so that the next command tries again
                }
                throw failure;
            }
            String log = unit.map(DaemonUnit::journal).orElse(files.log().toString());
            return switch (firstStatus()) {
                case DaemonStatus.Healthy healthy -> new Started(healthy, false, replaced);
                case DaemonStatus.Unhealthy unhealthy ->
                    throw DaemonFailure.of("The " + files.name() + " started but is not healthy: " + unhealthy.reason()
                            + ". See " + log + ".");
                case DaemonStatus.NotRunning _ ->
                    throw DaemonFailure.of("The " + files.name() + " exited just after it started. See " + log + ".");
            };
        }
    }

    /** Retries the first health check. On a small machine it can be so slow that a server closes the connection. */
    private DaemonStatus firstStatus() throws IOException, InterruptedException {
        long deadline = CurrentProcess.monotonicMillis() + START_TIMEOUT.toMillis();
        DaemonStatus status = status(START_TIMEOUT);
        for (int tries = 1; tries < MAX_FIRST_TRIES; tries++) {
            if (status instanceof DaemonStatus.Unhealthy && CurrentProcess.monotonicMillis() < deadline) {
                status = status(START_TIMEOUT);
            }
        }
        return status;
    }

    private OptionalInt launch(List<String> command, Map<String, String> environment)
            throws IOException, InterruptedException {
        OptionalInt replaced = terminate();
        DaemonLauncher.launch(files, shim, command, environment);
        return replaced;
    }

    private OptionalInt launch(DaemonUnit installed) throws IOException, InterruptedException {
        // Do this first, so that a working daemon is stopped only if systemd responds.
        boolean changed = installed.update();
        OptionalInt holder = FileLocks.holder(files.lock());
        boolean ownedByUnit = holder.isPresent() && installed.runs(holder.getAsInt());
        if (holder.isPresent() && !ownedByUnit) {
            terminate();
        }
        installed.start(files.name(), ownedByUnit || changed);
        return holder;
    }

    /** Returns the PID of the stopped daemon, or empty if none was running. */
    public OptionalInt stop() throws IOException, InterruptedException {
        try (FileChannel _ = Files.exists(files.lock()) ? acquireControlLock() : null) {
            OptionalInt holder = FileLocks.holder(files.lock());
            if (unit.isPresent()) {
                unit.get().stop();
            }
            terminate();
            return holder;
        }
    }

    /**
     * Stops another daemon so that a unit's daemon can start. Does not take the control lock, because the command that
     * started the unit may hold it.
     */
    public void displace(Predicate<DaemonStatus.Healthy> replaceable) throws IOException, InterruptedException {
        boolean stays = switch (statusOnceStarted()) {
            case DaemonStatus.NotRunning _ -> true;
            case DaemonStatus.Unhealthy _ -> false;
            case DaemonStatus.Healthy healthy -> !replaceable.test(healthy);
        };
        if (!stays) {
            terminate();
        }
    }

    /** Waits for a starting daemon, which holds its lock shortly before it listens. */
    private DaemonStatus statusOnceStarted() throws IOException, InterruptedException {
        while (isStarting()) {
            Thread.sleep(POLL_INTERVAL);
        }
        return status();
    }

    private boolean isStarting() throws IOException {
        OptionalInt holder = FileLocks.holder(files.lock());
        return holder.isPresent()
                && !Files.readString(files.lock(), ISO_8859_1)
                        .startsWith(DaemonProcess.listeningMark(holder.getAsInt()))
                && startedRecently(holder.getAsInt());
    }

    private static boolean startedRecently(int pid) {
        return ProcessHandle.of(pid)
                .flatMap(process -> process.info().startInstant())
                .filter(started ->
                        Duration.between(started, Instant.now()).abs().compareTo(START_TIMEOUT) < 0)
                .isPresent();
    }

    /** Stops the keeper first, or it would restart the daemon. Stops it again, since a slow daemon may replace it. */
    private OptionalInt terminate() throws IOException, InterruptedException {
        stopKeeper(files);
        OptionalInt holder = stopLockHolder(files.lock(), files.name(), STOP_GRACE);
        stopKeeper(files);
        Files.deleteIfExists(files.pid());
        return holder;
    }

    /** Stops the keeper, and leaves the daemon running. */
    public static void stopKeeper(DaemonFiles files) throws IOException, InterruptedException {
        stopLockHolder(files.keeperLock(), files.name() + "'s keeper", KEEPER_GRACE);
    }

    private static OptionalInt stopLockHolder(Path lock, String name, Duration grace)
            throws IOException, InterruptedException {
        OptionalInt holder = FileLocks.holder(lock);
        if (holder.isPresent() && holder.getAsInt() <= 0) {
            throw DaemonFailure.of(
                    "The " + name + " that holds " + lock + " runs in another PID namespace. Stop it from there.");
        }
        Optional<ProcessId> process = holder.stream().boxed().findFirst().flatMap(ProcessId::of);
        // Check the lock again, to be sure that the identified process is the holder.
        if (process.isPresent() && FileLocks.holder(lock).equals(holder)) {
            if (!signalAndAwait(process.get(), Signal.TERM, grace)
                    && !signalAndAwait(process.get(), Signal.KILL, KILL_TIMEOUT)) {
                throw DaemonFailure.of("The " + name + " (PID " + process.get().pid()
                        + ") survived SIGKILL. It may be waiting for a disk.");
            }
        }
        return holder;
    }

    private static boolean signalAndAwait(ProcessId daemon, Signal signal, Duration timeout)
            throws IOException, InterruptedException {
        daemon.signal(signal.number());
        long deadline = CurrentProcess.monotonicMillis() + timeout.toMillis();
        while (daemon.isAlive() && CurrentProcess.monotonicMillis() < deadline) {
            Thread.sleep(POLL_INTERVAL);
        }
        return !daemon.isAlive();
    }

    private FileChannel acquireControlLock() throws IOException, InterruptedException {
        Path file = files.controlLock();
        FileChannel channel = FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        long deadline = CurrentProcess.monotonicMillis() + CONTROL_LOCK_TIMEOUT.toMillis();
        while (channel.tryLock() == null) {
            if (CurrentProcess.monotonicMillis() >= deadline) {
                channel.close();
                throw DaemonFailure.of(
                        "Another command (PID " + FileLocks.holder(file).orElse(0)
                                + ") is still starting or stopping the " + files.name() + ".");
            }
            Thread.sleep(POLL_INTERVAL);
        }
        return channel;
    }
}
