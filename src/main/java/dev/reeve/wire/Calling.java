package dev.reeve.wire;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.AgentApi;
import dev.reeve.api.Frames;
import dev.reeve.lifecycle.Plan;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.logs.Feed;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.manifest.spec.Values;
import dev.reeve.runtime.Attached;
import dev.reeve.runtime.Invocation;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The asking end of one call. */
public final class Calling implements Attached.Controls {
    private static final int PIECE_BYTES = 64 << 10;

    private final Pipe pipe;
    private final Frames frames;
    private final Party party;
    private final Attached streams;
    private final Feed<Frames.Frame> items;
    private final Semaphore window = new Semaphore(Callee.INPUT_WINDOW);
    private @Nullable Thread feeder;
    private volatile boolean takesSignals;

    private Calling(Pipe pipe, Party party) {
        this.pipe = pipe;
        this.frames = new Frames(pipe.in(), pipe.out(), Callee.MAX_FRAME_BYTES);
        this.party = party;
        this.streams = party.streams();
        this.items = party.items();
    }

    /** Throws what the other end threw, or {@link Severed}. An {@code IOException} is never the pipe's. It closes that. */
    public static <T> T call(
            Pipe pipe, Ask ask, String user, Party party, Consumer<List<String>> trusted, Class<T> answer)
            throws IOException, InterruptedException {
        Calling calling = new Calling(pipe, party);
        try (pipe) {
            return calling.run(new Ask.Envelope(Message.PROTOCOL, ask, user), trusted)
                    .json(answer);
        } finally {
            if (calling.feeder != null) {
                calling.feeder.interrupt();
            }
        }
    }

    private Frames.Frame run(Ask.Envelope envelope, Consumer<List<String>> trusted)
            throws IOException, InterruptedException {
        frames.tell('Q', envelope);
        while (true) {
            Frames.Frame frame = receive();
            switch (frame.type()) {
                case 'R' -> {
                    return frame;
                }
                case 'F' -> fail(frame.json(Callee.Failure.class));
                case 'N' -> {
                    Callee.Note note = frame.json(Callee.Note.class);
                    party.progress().note(note.service(), note.message());
                }
                case 'P' -> party.progress().planned(List.of(frame.json(Plan.Step[].class)));
                case 'S' -> party.progress().update(List.of(frame.json(AgentApi.Progress.Step[].class)));
                case 'A' -> trusted.accept(List.of(frame.json(String[].class)));
                case 'T' -> items.accept(frame);
                case 'U' -> items.caughtUp();
                case 'O' -> streams.out().write(frame.payload());
                case 'E' -> streams.err().write(frame.payload());
                case 'B' -> {
                    takesSignals = frame.payload().length > 0
                            && frame.json(Callee.Begun.class).takesSignals();
                    streams.controls().accept(this);
                }
                case 'G' -> feeder = feeder != null ? feeder : Thread.startVirtualThread(this::feed);
                case 'M' -> window.release();
                default -> {} // a sign of life
            }
        }
    }

    private Frames.Frame receive() throws InterruptedException {
        try {
            return frames.receive();
        } catch (IOException cut) {
            if (Thread.interrupted() || cut.getClass() == InterruptedIOException.class) {
                throw new InterruptedException();
            }
            throw new Severed(ServerDialer.reason(cut), cut);
        }
    }

    private static void fail(Callee.Failure failure) throws IOException {
        switch (failure.kind()) {
            case Callee.Failure.INVALID -> throw new InvalidValueException(failure.message());
            case Callee.Failure.SEVERED -> throw new Severed(failure.message(), null);
            case Callee.Failure.FAILED -> throw new IOException(failure.message());
            default ->
                throw new RefusedException(
                        Values.keyword(failure.kind(), RefusedException.Kind.class),
                        failure.message(),
                        requireNonNullElse(failure.dependents(), List.of()));
        }
    }

    /** Input that fails ends the call, so that half of it is never taken for the whole. */
    private void feed() {
        byte[] piece = new byte[PIECE_BYTES];
        try {
            for (int count = 0; count >= 0; ) {
                window.acquire();
                count = streams.in().read(piece);
                frames.send('I', Arrays.copyOf(piece, Math.max(0, count)));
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
            frames.tell('S', signal);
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
        frames.tell('W', size);
    }
}
