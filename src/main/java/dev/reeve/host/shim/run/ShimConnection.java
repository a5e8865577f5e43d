package dev.reeve.host.shim.run;

import dev.reeve.api.ResourceUsage;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.UnixSockets;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.RunEvent;
import dev.reeve.core.lifecycle.RunOutcome;
import dev.reeve.host.shim.FailureClassifier;
import dev.reeve.host.shim.LaunchRecord;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent's side of one run. It sends commands to the shim, and reports events until the run is cleaned up. */
final class ShimConnection {
    static final String NOT_RUNNING = "it is no longer running";

    private static final Logger LOG = LoggerFactory.getLogger(ShimConnection.class);
    private static final long MAX_RETRY_MILLIS = 1000;

    private final InstanceId id;
    private final Path directory;
    private final long run;
    private final RunStore store;
    private final Consumer<RunEvent> events;

    private volatile @Nullable SocketChannel socket;
    private volatile boolean stopRequested;
    private @Nullable Thread preparingThread;
    private boolean watchingStop;
    private final CompletableFuture<LiveRun> live = new CompletableFuture<>();

    private final CompletableFuture<RunOutcome> ended = new CompletableFuture<>();

    ShimConnection(InstanceId id, long run, RunStore store, Consumer<RunEvent> events) {
        this.id = id;
        this.directory = store.directoryOf(id);
        this.run = run;
        this.store = store;
        this.events = events;
    }

    long run() {
        return run;
    }

    /** Empty until the shim has reported a status, and once the run has ended. */
    Optional<ResourceUsage> usage() {
        try {
            boolean isLive = live.state() == Future.State.SUCCESS;
            return isLive ? Optional.of(UsageMeter.read(live.resultNow())) : Optional.empty();
        } catch (IOException gone) {
            return Optional.empty();
        }
    }

    /** Waits for the shim's first status, which a newly started agent may not have received yet. */
    LiveRun live() throws IOException, InterruptedException {
        try {
            return live.get();
        } catch (ExecutionException gone) {
            String reason = ended.join() instanceof RunOutcome.LaunchFailed failed ? failed.reason() : NOT_RUNNING;
            throw new IOException(reason, gone);
        }
    }

    void close(RunOutcome outcome) {
        ended.complete(outcome);
        live.completeExceptionally(new EOFException());
    }

    void awaitEnd() {
        ended.join();
    }

    void stop() {
        synchronized (this) {
            stopRequested = true;
            if (preparingThread != null) {
                preparingThread.interrupt();
            }
        }
        send('T', 0);
    }

    /** Runs a launch step that a stop can interrupt. Returns empty if a stop arrived, even if the step failed. */
    <T> Optional<T> unlessStopped(BackgroundTasks.Work<T> step) throws IOException {
        synchronized (this) {
            if (stopRequested) {
                return Optional.empty();
            }
            preparingThread = Thread.currentThread();
        }
        try {
            return Optional.of(step.run()).filter(_ -> !stopRequested);
        } catch (InterruptedException stopped) {
            return Optional.empty();
        } catch (IOException | UncheckedIOException failure) {
            if (stopRequested) {
                return Optional.empty();
            }
            throw failure;
        } finally {
            synchronized (this) {
                preparingThread = null;
                boolean _ = Thread.interrupted(); // the cleanup that follows must not be interrupted
            }
        }
    }

    void signal(Signal signal) {
        send('S', signal.number());
    }

    /** Returns the outcome once the shim, the processes and the cgroups are gone. Retries after I/O errors. */
    RunOutcome follow(LaunchRecord record) throws InterruptedException {
        ShimStatus received = null;
        for (long delay = 1; ; delay = Math.min(2 * delay, MAX_RETRY_MILLIS)) {
            received = listen(record).orElse(received);
            try {
                Optional<RunOutcome> outcome = tryFinish(record, received);
                if (outcome.isPresent()) {
                    return outcome.get();
                }
            } catch (IOException failure) {
                LOG.warn("cannot clean up run {} of {} yet: {}", record.run(), id, Errno.explain(failure));
            }
            Thread.sleep(delay);
        }
    }

    /** Reads statuses until the shim disconnects, and returns the last one. */
    private Optional<ShimStatus> listen(LaunchRecord record) {
        ShimStatus last = null;
        try (SocketChannel connected = UnixSockets.connect(directory.resolve("control"))) {
            socket = connected;
            if (stopRequested) {
                stop();
            }
            ByteBuffer line = ByteBuffer.allocate(ShimStatus.BYTES);
            while (connected.read(line) >= 0) {
                if (!line.hasRemaining()) {
                    last = ShimStatus.parse(line);
                    line.clear();
                    onStatus(record, last);
                }
            }
        } catch (IOException disconnected) {
            // The shim has exited or is not listening yet. Its lock on the record shows which.
        }
        socket = null;
        return Optional.ofNullable(last);
    }

    private void onStatus(LaunchRecord record, ShimStatus status) {
        if (!status.is("claimed")) {
            status.main().ifPresent(main -> live.complete(new LiveRun(record, status.shim(), main)));
        }
        status.progress(id, record, store.hooks(record).exitClassifier()).forEach(events);
        if (status.isStopping() && !watchingStop) {
            watchingStop = true;
            Consumer<String> blocked = reason -> events.accept(new RunEvent.StopBlocked(id, record.run(), reason));
            Thread.startVirtualThread(
                    Threads.untilInterrupted(() -> UnkillableProcess.watch(status.shim(), ended, blocked)));
        }
        if (status.is("ended")) {
            send('C', 0);
        }
    }

    private Optional<RunOutcome> tryFinish(LaunchRecord record, @Nullable ShimStatus received)
            throws IOException, InterruptedException {
        Optional<ShimStatus> last = received != null && Files.notExists(RunRecord.file(directory))
                ? Optional.of(received)
                : finalStatus(record, received);
        if (last.isEmpty()) {
            return Optional.empty();
        }
        ShimStatus status = last.get();
        FailureClassifier classifier = store.hooks(record).exitClassifier();
        if (!record.bootId().equals(store.bootId())) {
            // The times in the record are from another boot's clock, so its events are not reported.
            store.cleanUp(record);
            return Optional.of(
                    new RunOutcome.Aborted(status.ownExit(record, classifier).orElse(null)));
        }
        status.progress(id, record, classifier).forEach(events);
        boolean started = !status.is("announced") && !status.is("withdrawn");
        RunOutcome outcome = started
                ? status.outcome(record, classifier).orElseGet(RunOutcome.ShimLost::new)
                : new RunOutcome.Aborted();
        if (started && !status.is("ended")) {
            LOG.warn("the shim of {} died; stopping its remaining processes", id);
            events.accept(new RunEvent.Exited(id, record.run(), outcome));
            new OrphanProcesses(record, status.main()).stopAll();
        }
        store.cleanUp(record);
        return Optional.of(outcome);
    }

    /** Empty while the shim is alive. */
    private Optional<ShimStatus> finalStatus(LaunchRecord record, @Nullable ShimStatus received) throws IOException {
        Directories.createPrivate(directory);
        try (RunRecord file = RunRecord.open(directory)) {
            if (!file.tryLock()) {
                return Optional.empty();
            }
            ShimStatus written = file.status();
            if (written.is("announced")) {
                file.withdraw(record, written.lostBytes());
            }
            return Optional.of(received != null && received.is("ended") ? received : written);
        }
    }

    /** Needs no lock, because a channel lets only one thread write at a time. */
    private void send(char command, int argument) {

        try {
            SocketChannel connected = socket;
            if (connected != null) {
                connected.write(ByteBuffer.wrap(new byte[] {(byte) command, (byte) argument}));
            }
        } catch (IOException disconnected) {
            // listen() sees the same error, and repeats a stop when it reconnects.
        }
    }
}
