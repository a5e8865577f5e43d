package dev.reeve.api.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.api.ErrorReport;
import dev.reeve.api.FrameStream;
import dev.reeve.api.Invocation;
import dev.reeve.api.Progress;
import dev.reeve.api.SessionClient;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.Caller;
import dev.reeve.api.request.Reply;
import dev.reeve.api.request.Request;
import dev.reeve.base.archive.BulkInputStream;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.json.Json;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.Plan;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** The handler's end of one call. */
public final class ServerCall {
    static final int MAX_FRAME_BYTES = 64 << 20;
    static final int INPUT_WINDOW = 8;

    private static final Duration KEEPALIVE = Duration.ofSeconds(3);

    public interface Handler {
        /** {@code user} is the one for whom a server calls a node. */
        Reply answer(Request<?> request, String user, CallContext call) throws IOException, InterruptedException;
    }

    record Failure(
            ErrorCode.Wire kind,
            String message,

            @JsonInclude(JsonInclude.Include.NON_EMPTY) @Nullable
            List<String> dependents) {}

    record Note(String service, String message) {}

    record SessionStarted(boolean takesSignals) {}

    private final FrameStream frames;
    private final ReceiveWindow input;
    private volatile SessionClient.@Nullable Controls controls;
    private final AtomicBoolean wantsInput = new AtomicBoolean();

    private ServerCall(DuplexStream pipe) {
        frames = new FrameStream(pipe.in(), pipe.out(), MAX_FRAME_BYTES);
        input = new ReceiveWindow(INPUT_WINDOW, () -> frames.signal('M'));
    }

    /**
     * Serves one call, and closes the pipe. It returns when the caller disconnects, which interrupts any unfinished
     * work.
     */
    public static void serve(DuplexStream pipe, Handler handler) {
        serve(pipe, List.of(), handler);
    }

    /** The same on a server, which first sends the fingerprints that identify the fleet's servers from now on. */
    public static void serve(DuplexStream pipe, List<String> authorities, Handler handler) {
        ServerCall callee = new ServerCall(pipe);
        Thread worker = null;
        try (pipe) {
            FrameStream.Frame request = callee.frames.receive();
            Thread working = Thread.startVirtualThread(() -> callee.work(request, authorities, handler));
            worker = working;
            Thread.startVirtualThread(Threads.untilInterrupted(() -> callee.keepAlive(working)));
            while (true) {
                callee.dispatch(callee.frames.receive());
            }
        } catch (IOException hungUp) {
            if (worker != null) {
                worker.interrupt();
            }
        }
    }

    private void keepAlive(Thread worker) throws InterruptedException {
        while (!worker.join(KEEPALIVE)) {
            frames.signal('H');
        }
    }

    private void dispatch(FrameStream.Frame frame) throws IOException {
        SessionClient.Controls current = controls;
        if (frame.type() == 'I') {
            input.add(ByteBuffer.wrap(frame.payload()));
        } else if (frame.type() == 'K' && current != null) {
            current.interrupt();
        } else if (frame.type() == 'S' && current != null) {
            current.signal(frame.json(Signal.class));
        } else if (frame.type() == 'W' && current != null) {
            current.resize(frame.json(Invocation.Size.class));
        }
    }

    private void work(FrameStream.Frame request, List<String> authorities, Handler handler) {
        try {
            RequestEnvelope envelope = request.json(RequestEnvelope.class);
            if (envelope.protocol() != LinkMessage.PROTOCOL) {
                throw new InvalidValueException("The other end speaks protocol " + LinkMessage.PROTOCOL + ", not "
                        + envelope.protocol() + ". Use one version of Reeve.");
            }
            if (!authorities.isEmpty()) {
                frames.sendQuietly('A', authorities);
            }
            CallContext call = new CallContext(Caller.ANONYMOUS, progress(), items(), streams());
            frames.sendJson(
                    'R', handler.answer(envelope.ask(), envelope.user(), call).value());
        } catch (InterruptedException ended) {
            frames.sendQuietly('F', new Failure(ErrorCode.INTERRUPTED.wire(), "the call was ended", null));
        } catch (IOException | RuntimeException failure) {
            ErrorReport report = ErrorReport.forClient(failure, "a call");
            frames.sendQuietly('F', new Failure(report.code().wire(), report.message(), report.dependents()));
        }
    }

    private Progress progress() {
        return new Progress() {
            @Override
            public void note(String service, String message) {
                frames.sendQuietly('N', new Note(service, message));
            }

            @Override
            public void planned(List<Plan.Step> steps) {
                frames.sendQuietly('P', steps);
            }

            @Override
            public void update(List<Step> instances) {
                frames.sendQuietly('S', instances);
            }
        };
    }

    private StreamSink<Object> items() {
        return StreamSink.of(
                item -> frames.queue('T', Json.write(item).getBytes(UTF_8)), () -> frames.send('U', new byte[0]));
    }

    /** The caller's input is not requested until it is first read here. */
    private SessionClient streams() {
        InputStream onDemand = new BulkInputStream() {

            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                if (!wantsInput.getAndSet(true)) {
                    frames.signal('G');
                }
                return input.read(bytes, offset, length);
            }

            @Override
            public int available() {
                return input.available();
            }
        };
        return new SessionClient(onDemand, frames.stream('O'), frames.stream('E'), given -> {
            controls = given;
            frames.sendQuietly('B', new SessionStarted(given.takesSignals()));
        });
    }
}
