package dev.reeve.api.wire;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.FrameStream;
import dev.reeve.api.Invocation;
import dev.reeve.api.Progress;
import dev.reeve.api.SessionClient;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.Request;
import dev.reeve.api.request.RequestTypes;
import dev.reeve.api.request.Streaming;
import dev.reeve.base.error.ConnectionLostException;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.Plan;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JavaType;

/** The sender's end of one call. */
public final class ClientCall implements SessionClient.Controls {
    private static final int CHUNK_BYTES = 64 << 10;

    private final DuplexStream pipe;
    private final FrameStream frames;
    private final Progress progress;
    private final SessionClient streams;
    private final StreamSink<FrameStream.Frame> items;
    private final Semaphore window = new Semaphore(ServerCall.INPUT_WINDOW);
    private @Nullable Thread feeder;
    private volatile boolean takesSignals;

    private ClientCall(DuplexStream pipe, Request<?> request, CallContext call) {
        this.pipe = pipe;
        this.frames = new FrameStream(pipe.in(), pipe.out(), ServerCall.MAX_FRAME_BYTES);
        this.progress = call.progress();
        this.streams = call.streams();
        this.items = request instanceof Streaming<?> stream ? decoding(stream, call) : _ -> {};
    }

    private static <T> StreamSink<FrameStream.Frame> decoding(Streaming<T> request, CallContext call) {
        JavaType type = RequestTypes.itemOf(request.getClass());
        return call.itemsOf(request).from(frame -> frame.json(type));
    }

    /** Sends a request, and closes the pipe. It throws what the other end threw, or {@link ConnectionLostException} if the pipe fails. */
    public static <R> R call(
            DuplexStream pipe, Request<R> request, String user, CallContext call, Consumer<List<String>> trusted)
            throws IOException, InterruptedException {
        ClientCall calling = new ClientCall(pipe, request, call);
        try (pipe) {
            return calling.run(RequestEnvelope.of(request, user), trusted)
                    .json(RequestTypes.resultOf(request.getClass()));
        } finally {
            if (calling.feeder != null) {
                calling.feeder.interrupt();
            }
        }
    }

    private FrameStream.Frame run(RequestEnvelope envelope, Consumer<List<String>> trusted)
            throws IOException, InterruptedException {
        frames.sendQuietly('Q', envelope);
        while (true) {
            FrameStream.Frame frame = receive();
            switch (frame.type()) {
                case 'R' -> {
                    return frame;
                }
                case 'F' -> fail(frame.json(ServerCall.Failure.class));
                case 'N' -> {
                    ServerCall.Note note = frame.json(ServerCall.Note.class);
                    progress.note(note.service(), note.message());
                }
                case 'P' -> progress.planned(List.of(frame.json(Plan.Step[].class)));
                case 'S' -> progress.update(List.of(frame.json(Progress.Step[].class)));
                case 'A' -> trusted.accept(List.of(frame.json(String[].class)));
                case 'T' -> items.accept(frame);
                case 'U' -> items.caughtUp();
                case 'O' -> streams.out().write(frame.payload());
                case 'E' -> streams.err().write(frame.payload());
                case 'B' -> {
                    takesSignals = frame.payload().length > 0
                            && frame.json(ServerCall.SessionStarted.class).takesSignals();
                    streams.controls().accept(this);
                }
                case 'G' -> feeder = feeder != null ? feeder : Thread.startVirtualThread(this::feed);
                case 'M' -> window.release();
                default -> {} // a heartbeat
            }
        }
    }

    private FrameStream.Frame receive() throws InterruptedException {
        try {
            return frames.receive();
        } catch (IOException cut) {
            if (Thread.interrupted() || cut.getClass() == InterruptedIOException.class) {
                throw new InterruptedException();
            }
            throw new ConnectionLostException(ServerDialer.reason(cut), cut);
        }
    }

    private static void fail(ServerCall.Failure failure) throws IOException {
        switch (failure.kind()) {
            case INVALID -> throw new InvalidValueException(failure.message());
            case SEVERED -> throw new ConnectionLostException(failure.message(), null);
            case FAILED -> throw new IOException(failure.message());
            default ->
                throw new RefusedException(
                        ErrorCode.valueOf(failure.kind().name()),
                        failure.message(),
                        requireNonNullElse(failure.dependents(), List.of()));
        }
    }

    /** A failure to read the input ends the call, so that the other end never mistakes partial input for all of it. */
    private void feed() {
        byte[] chunk = new byte[CHUNK_BYTES];
        try {
            for (int count = 0; count >= 0; ) {
                window.acquire();
                count = streams.in().read(chunk);
                frames.send('I', Arrays.copyOf(chunk, Math.max(0, count)));
            }
        } catch (IOException | InterruptedException over) {
            pipe.close();
        }
    }

    @Override
    public void interrupt() {
        frames.signal('K');
    }

    @Override
    public void signal(Signal signal) {
        if (takesSignals) {
            frames.sendQuietly('S', signal);
        } else {
            pipe.close();
        }
    }

    @Override
    public boolean takesSignals() {
        return takesSignals;
    }

    @Override
    public void resize(Invocation.Size size) {
        frames.sendQuietly('W', size);
    }
}
