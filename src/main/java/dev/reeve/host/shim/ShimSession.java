package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.Invocation;
import dev.reeve.api.SessionClient;
import dev.reeve.api.SessionResult;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Signal;
import dev.reeve.host.shim.SessionSignals.StopPolicy;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.OptionalInt;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** The agent's side of a command that a client is attached to. See docs/internals/formats.md. */
public final class ShimSession implements SessionClient.Controls {
    public static final int NOT_FOUND = 127;
    public static final int NOT_RUNNABLE = 126;

    private static final int CHUNK_BYTES = 32 << 10;
    private static final int OUTPUT_HEAD_BYTES = 4096;
    private static final int TIMED_OUT = 124;
    private static final int KILLED = 128 + Signal.KILL.number();

    private final RunCgroups cgroups;
    private final Process shim;
    private final SessionClient client;
    private final SessionSignals signals;
    private final DataOutputStream toShim;

    private final ByteArrayOutputStream outputHead = new ByteArrayOutputStream();
    private final Semaphore inputTaken = new Semaphore(0);

    /** Starts the shim, so the caller must then call {@link #run}. */
    public ShimSession(
            HostCapabilities capabilities, RunCgroups cgroups, String name, SessionClient client, StopPolicy stop)
            throws IOException {
        this.signals = new SessionSignals(stop, signal -> send('S', (byte) signal.number()), () -> send('T'));
        this.cgroups = cgroups;
        this.shim = capabilities.startSession(cgroups, name);
        this.client = client;
        this.toShim = new DataOutputStream(shim.getOutputStream());
    }

    /** When this returns or throws, the shim and all of the command's processes are gone. */
    public SessionResult run(ShimRequest request, Duration limit) throws IOException, InterruptedException {
        Thread input = Thread.ofVirtual().unstarted(this::relayInput);
        try {
            long killsBefore = cgroups.memoryKills();
            request.sendTo(shim);
            client.controls().accept(this);
            // A platform thread, because it blocks on a pipe.
            Future<KeyValueText> outcome = Threads.submit("session", this::relayOutput);
            input.start();
            return resultOf(outcome.get(limit.toMillis(), TimeUnit.MILLISECONDS), request.target(), killsBefore);
        } catch (TimeoutException expired) {
            String note = "was ended after " + Durations.format(limit) + ", which is exec.max_duration in agent.yaml";
            return new SessionResult(TIMED_OUT, note);
        } catch (ExecutionException failed) {
            throw failed.getCause() instanceof IOException cause ? cause : new IOException(failed);
        } finally {
            signals.close();
            input.interrupt();
            disconnect();
        }
    }

    private SessionResult resultOf(KeyValueText outcome, LaunchTarget target, long killsBefore) {
        FailureClassifier classifier = target.classifier();
        LaunchFailure failure = target.failure(outcome);
        if (classifier.neverRan(failure)) {
            int code = classifier.isNotFound(failure) ? NOT_FOUND : NOT_RUNNABLE;
            return new SessionResult(code, "could not start: " + failure.reason());
        }
        int code = (int) outcome.number("code");
        OptionalInt lateFailure = classifier.lateFailureCode(code, outputHead.toString(UTF_8));
        if (lateFailure.isPresent()) {
            return new SessionResult(lateFailure.getAsInt(), "could not start");
        }
        if (!signals.message().isEmpty()) {
            return new SessionResult(code, signals.message());
        }
        String cause = outcome.text("cause");
        if (code == KILLED && (cgroups.memoryKills() > killsBefore || cause.equals("oom"))) {
            return new SessionResult(code, "ran out of memory, and was killed by the kernel");
        }
        return new SessionResult(code, classifier.describeCause(cause, (int) outcome.number("detail")));
    }

    /** The shim stops the command when its input closes. Closing its output too keeps it from blocking on a write. */
    private void disconnect() {
        try (InputStream _ = shim.getErrorStream();
                InputStream _ = shim.getInputStream()) {
            toShim.close();
        } catch (IOException alreadyGone) {
            // The shim has already exited.
        }
        shim.onExit().join();
    }

    private KeyValueText relayOutput() throws IOException {
        DataInputStream frames = new DataInputStream(shim.getInputStream());
        for (int type = frames.read(); type >= 0; type = frames.read()) {
            byte[] payload = frames.readNBytes(frames.readInt());
            if ((type == 'O' || type == 'E') && outputHead.size() < OUTPUT_HEAD_BYTES) {
                outputHead.writeBytes(payload);
            }
            switch (type) {
                case 'O' -> client.out().write(payload);
                case 'E' -> client.err().write(payload);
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
            InputStream input = client.in();
            for (int length = input.read(chunk); length >= 0; length = input.read(chunk)) {
                if (length > 0) {
                    send('N', Arrays.copyOf(chunk, length));
                    inputTaken.acquire();
                }
            }
        } catch (IOException | InterruptedException closed) {
            // The command sees this as the end of its input.
        }
        send('N');
    }

    @Override
    public void interrupt() {
        send('I');
    }

    @Override
    public void signal(Signal signal) {
        signals.forward(signal);
    }

    @Override
    public void resize(Invocation.Size size) {
        send('W', (size.columns() + " " + size.rows()).getBytes(UTF_8));
    }

    private synchronized void send(char type, byte... payload) {
        try {
            toShim.writeByte(type);
            toShim.writeInt(payload.length);
            toShim.write(payload);
            toShim.flush();
        } catch (IOException ended) {
            // The shim has exited, and relayOutput() reports how.
        }
    }
}
