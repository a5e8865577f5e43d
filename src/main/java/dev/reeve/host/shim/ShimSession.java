package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.Invocation;
import dev.reeve.api.SessionClient;
import dev.reeve.api.SessionResult;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Signal;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.ReentrantLock;

/** The agent's end of a command that someone is attached to. See docs/internals/formats.md. */
public final class ShimSession implements SessionClient.Controls {
    private static final int CHUNK_BYTES = 32 << 10;
    static final int NOT_FOUND = 127;
    static final int NOT_RUNNABLE = 126;
    private static final int TIMED_OUT = 124;

    private final RunCgroups cgroups;
    private final Process shim;
    private final SessionClient peer;
    private final SessionSignals signals;
    private final DataOutputStream orders;
    private final ReentrantLock sending = new ReentrantLock();
    private final LateExecFailure lateFailure = new LateExecFailure();
    private final Semaphore inputTaken = new Semaphore(0);

    /** Starts the shim, so {@link #run} must follow. */
    public ShimSession(
            HostCapabilities capabilities,
            RunCgroups cgroups,
            String name,
            SessionClient peer,
            SessionSignals.Stopping stopping)
            throws IOException {
        this.signals = new SessionSignals(
                stopping, signal -> send('S', new byte[] {(byte) signal.number()}), () -> send('T', new byte[0]));
        this.cgroups = cgroups;
        this.shim = capabilities.startFor(cgroups, List.of("session", name));
        this.peer = peer;
        this.orders = new DataOutputStream(shim.getOutputStream());
    }

    /** Whatever way this ends, the shim and all of the command are gone by then. */
    public SessionResult run(ShimRequest request, Duration limit) throws IOException, InterruptedException {
        FutureTask<KeyValueText> outcome = new FutureTask<>(this::relayOutput);
        Thread input = Thread.ofVirtual().unstarted(this::relayInput);
        try {
            long killsBefore = cgroups.memoryKills();
            request.sendTo(shim);
            peer.controls().accept(this);
            // Not virtual, because it waits on a pipe.
            Thread.ofPlatform().daemon().name("session").start(outcome);
            input.start();
            return conclude(outcome.get(limit.toMillis(), TimeUnit.MILLISECONDS), request.target(), killsBefore);
        } catch (TimeoutException late) {
            return new SessionResult(
                    TIMED_OUT,
                    "was ended after " + Durations.format(limit) + ", which is exec.max_duration in agent.yaml");
        } catch (ExecutionException failed) {
            throw failed.getCause() instanceof IOException cause ? cause : new IOException(failed);
        } finally {
            signals.close();
            input.interrupt();
            hangUp();
        }
    }

    private SessionResult conclude(KeyValueText outcome, LaunchTarget target, long killsBefore) {
        if (outcome.text("step").isEmpty() && !target.failedAfterHandover()) {
            int code = (int) outcome.number("code");
            if (code == 1
                    && target.handover().isPresent()
                    && lateFailure.exitCode().isPresent()) {
                return new SessionResult(lateFailure.exitCode().getAsInt(), "could not start");
            }
            if (!signals.note().isEmpty()) {
                return new SessionResult(code, signals.note());
            }
            boolean starved = code == ShimStatus.KILLED
                    && (cgroups.memoryKills() > killsBefore
                            || outcome.text("cause").equals("oom"));
            return new SessionResult(
                    code,
                    starved ? "ran out of memory, and was killed by the kernel" : FailureMessages.describe(outcome));
        }
        return new SessionResult(
                target.wasNotFound(outcome) ? NOT_FOUND : NOT_RUNNABLE,
                "could not start: " + target.refusal(outcome).reason());
    }

    /** The shim ends the command when its input closes, and never waits for a reader that has gone. */
    private void hangUp() {
        try (InputStream _ = shim.getErrorStream();
                InputStream _ = shim.getInputStream()) {
            orders.close();
        } catch (IOException goneAlready) {
            // Which is all that was wanted.
        }
        shim.onExit().join();
    }

    private KeyValueText relayOutput() throws IOException {
        DataInputStream frames = new DataInputStream(shim.getInputStream());
        for (int type = frames.read(); type >= 0; type = frames.read()) {
            byte[] payload = frames.readNBytes(frames.readInt());
            if (type == 'O' || type == 'E') {
                lateFailure.observe(payload);
            }
            switch (type) {
                case 'O' -> peer.out().write(payload);
                case 'E' -> peer.err().write(payload);
                case 'R' -> inputTaken.release();
                default -> {
                    return KeyValueText.parse(new String(payload, UTF_8), " ");
                }
            }
        }
        throw new IOException(
                ("the command's shim died " + new String(shim.getErrorStream().readAllBytes(), UTF_8)).strip());
    }

    private void relayInput() {
        byte[] chunk = new byte[CHUNK_BYTES];
        try {
            for (int length = peer.in().read(chunk);
                    length >= 0;
                    length = peer.in().read(chunk)) {
                if (length > 0) {
                    send('N', Arrays.copyOf(chunk, length));
                    inputTaken.acquire();
                }
            }
        } catch (IOException | InterruptedException over) {
            // For the command, that is the end of its input too.
        }
        send('N', new byte[0]);
    }

    @Override
    public void interrupt() {
        send('I', new byte[0]);
    }

    @Override
    public void signal(Signal signal) {
        signals.forward(signal);
    }

    @Override
    public void resize(Invocation.Size size) {
        send('W', (size.columns() + " " + size.rows()).getBytes(UTF_8));
    }

    private void send(char type, byte[] payload) {
        sending.lock();
        try {
            orders.writeByte(type);
            orders.writeInt(payload.length);
            orders.write(payload);
            orders.flush();
        } catch (IOException ended) {
            // Its output tells how.
        } finally {
            sending.unlock();
        }
    }
}
