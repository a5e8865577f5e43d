package dev.reeve.host.shim;

import dev.reeve.api.ResourceUsage;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.UnixSockets;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.RunEvent;
import dev.reeve.core.lifecycle.RunOutcome;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent's end of one run: it relays orders to the shim, and reports on the run until nothing is left of it. */
final class ShimConnection {
    private static final Logger LOG = LoggerFactory.getLogger(ShimConnection.class);
    private static final Duration FIRST_PAUSE = Duration.ofMillis(1);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);

    private final InstanceId id;
    private final Path directory;
    private final long run;
    private final ShimRuns.Setting setting;
    private final Consumer<RunEvent> reports;
    private final ReentrantLock sending = new ReentrantLock();
    private volatile @Nullable SocketChannel socket;
    private volatile boolean stopWanted;
    private @Nullable Thread preparing;
    private boolean watchingStop;
    private final CompletableFuture<LiveRun> live = new CompletableFuture<>();

    private final CompletableFuture<RunOutcome> ended = new CompletableFuture<>();

    ShimConnection(InstanceId id, long run, ShimRuns.Setting setting, Consumer<RunEvent> reports) {
        this.id = id;
        this.directory = setting.directoryOf(id);
        this.run = run;
        this.setting = setting;
        this.reports = reports;
    }

    long run() {
        return run;
    }

    /** Empty until the shim has been heard from, and when the run has just ended. */
    Optional<ResourceUsage> usage() {
        LiveRun known = live.state() == Future.State.SUCCESS ? live.resultNow() : null;
        try {
            return known == null
                    ? Optional.empty()
                    : Optional.of(UsageMeter.read(known.note().cgroups(), known.shim()));
        } catch (IOException over) {
            return Optional.empty();
        }
    }

    /** Waits until the shim has been heard from, which an agent that has just started may not have. */
    LiveRun live() throws IOException, InterruptedException {
        try {
            return live.get();
        } catch (ExecutionException over) {
            throw new IOException(
                    ended.join() instanceof RunOutcome.Refusal refusal ? refusal.reason() : "it is no longer running",
                    over);
        }
    }

    /** Call when the run has ended. */
    void close(RunOutcome ending) {
        ended.complete(ending);
        live.completeExceptionally(new EOFException());
    }

    void awaitEnd() {
        ended.join();
    }

    void stop() {
        synchronized (this) {
            stopWanted = true;
            if (preparing != null) {
                preparing.interrupt();
            }
        }
        send('T', 0);
    }

    /** Runs a step of a launch that a stop cancels. Empty if one has come, whatever the step made of that. */
    <T> Optional<T> unlessStopped(BackgroundTasks.Work<T> step) throws IOException {
        synchronized (this) {
            if (stopWanted) {
                return Optional.empty();
            }
            preparing = Thread.currentThread();
        }
        try {
            return Optional.of(step.run()).filter(_ -> !stopWanted);
        } catch (InterruptedException stopped) {
            return Optional.empty();
        } catch (IOException | UncheckedIOException failure) {
            if (stopWanted) {
                return Optional.empty();
            }
            throw failure;
        } finally {
            synchronized (this) {
                preparing = null;
                boolean _ = Thread.interrupted(); // what is left is clearing away, which must not be cut short
            }
        }
    }

    void signal(Signal signal) {
        send('S', signal.number());
    }

    /** Returns how the run ended, once its shim, processes and cgroup are gone. A passing failure is waited out. */
    RunOutcome follow(LaunchRecord note) throws InterruptedException {
        ShimStatus heard = null;
        for (Duration pause = FIRST_PAUSE; ; pause = Collections.min(List.of(pause.multipliedBy(2), LONGEST_PAUSE))) {
            heard = listen(note).orElse(heard);
            try {
                Optional<RunOutcome> ending = conclude(note, heard);
                if (ending.isPresent()) {
                    return ending.get();
                }
            } catch (IOException failure) {
                LOG.warn("cannot finish with run {} of {} yet: {}", note.run(), id, Errno.explain(failure));
            }
            Thread.sleep(pause);
        }
    }

    /** Returns the shim's last word when it hangs up. */
    private Optional<ShimStatus> listen(LaunchRecord note) {
        ShimStatus last = null;
        try (SocketChannel connected = UnixSockets.connect(directory.resolve("control"))) {
            socket = connected;
            if (stopWanted) {
                stop();
            }
            ByteBuffer line = ByteBuffer.allocate(ShimStatus.BYTES);
            while (connected.read(line) >= 0) {
                if (!line.hasRemaining()) {
                    last = ShimStatus.parse(line);
                    line.clear();
                    if (last.main().isPresent() && !last.is("claimed")) {
                        live.complete(new LiveRun(note, last.shim(), last.main().get()));
                    }
                    last.progress(id, note).forEach(reports);
                    if (last.isStopping() && !watchingStop) {
                        watchingStop = true;
                        Thread.startVirtualThread(new StopWatchdog(id, note, last.shim(), ended, reports));
                    }
                    if (last.is("ended")) {
                        send('C', 0);
                    }
                }
            }
        } catch (IOException hungUp) {
            // Whether the shim is gone, or only not listening yet, is for its lock to say.
        }
        socket = null;
        return Optional.ofNullable(last);
    }

    private Optional<RunOutcome> conclude(LaunchRecord note, @Nullable ShimStatus heard)
            throws IOException, InterruptedException {
        Optional<ShimStatus> last = heard != null && Files.notExists(RunRecord.file(directory))
                ? Optional.of(heard)
                : lastWord(note, heard);
        if (last.isEmpty()) {
            return Optional.empty();
        }
        ShimStatus status = last.get();
        if (!note.bootId().equals(setting.bootId())) {
            // Its progress is not reported, since the times in its record are of another clock.
            setting.clearAway(note);
            return Optional.of(new RunOutcome.Vanishing(status.ownExit(note).orElse(null)));
        }
        status.progress(id, note).forEach(reports);
        boolean begun = !status.is("announced") && !status.is("withdrawn");
        RunOutcome ending = begun ? status.ending(note).orElseGet(RunOutcome.Loss::new) : new RunOutcome.Vanishing();
        if (begun && !status.is("ended")) {
            LOG.warn("the shim of {} died; stopping what it left", id);
            reports.accept(new RunEvent.Exited(id, note.run(), ending));
            new OrphanProcesses(note, status.main()).end();
        }
        setting.clearAway(note);
        return Optional.of(ending);
    }

    /** Empty while the shim lives. */
    private Optional<ShimStatus> lastWord(LaunchRecord note, @Nullable ShimStatus heard) throws IOException {
        Directories.createPrivate(directory);
        try (RunRecord record = RunRecord.open(directory)) {
            if (!record.tryLock()) {
                return Optional.empty();
            }
            ShimStatus written = record.status();
            if (written.is("announced")) {
                record.withdraw(note, written.lostBytes());
            }
            return Optional.of(heard != null && heard.is("ended") ? heard : written);
        }
    }

    private void send(char order, int argument) {
        sending.lock();
        try {
            SocketChannel connected = socket;
            if (connected != null) {
                connected.write(ByteBuffer.wrap(new byte[] {(byte) order, (byte) argument}));
            }
        } catch (IOException hungUp) {
            // The listener hears of that too, and repeats a stop if it gets through again.
        } finally {
            sending.unlock();
        }
    }
}
