package dev.reeve.agent.http;

import dev.reeve.api.ChunkInputStream;
import dev.reeve.api.FrameStream;
import dev.reeve.api.Invocation;
import dev.reeve.api.SessionClient;
import dev.reeve.api.TerminalInput;
import dev.reeve.base.value.Signal;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The thin client's input. The client sends a chunk only on request, so its other frames never wait behind input. */
final class ClientInput extends ChunkInputStream implements TerminalInput {
    private static final Pattern SIZE = Pattern.compile("(\\d{1,4}) (\\d{1,4})");

    private final FrameStream frames;
    private final boolean isTerminal;
    private final BlockingQueue<byte[]> chunks = new ArrayBlockingQueue<>(1);
    private volatile Runnable onInterrupt = () -> {};
    private volatile Consumer<Signal> onSignal = _ -> {};
    private volatile Consumer<Invocation.Size> onResize = _ -> {};

    ClientInput(FrameStream frames, boolean isTerminal) {
        this.frames = frames;
        this.isTerminal = isTerminal;
    }

    void accept(FrameStream.Frame frame) {
        Matcher size = SIZE.matcher(frame.type() == 'W' ? frame.text() : "");
        if (frame.type() == 'N') {
            boolean _ = chunks.offer(frame.payload());
        } else if (frame.type() == 'I') {
            onInterrupt.run();
        } else if (frame.type() == 'P' && frame.payload().length == 1) {
            onSignal.accept(new Signal(frame.payload()[0]));
        } else if (size.matches()) {
            onResize.accept(new Invocation.Size(Integer.parseInt(size.group(1)), Integer.parseInt(size.group(2))));
        }
    }

    void catchInterrupt(Runnable action) {
        onInterrupt = action;
        frames.signal('I');
    }

    @Override
    public void divertTo(SessionClient.Controls controls) {
        onInterrupt = controls::interrupt;
        onSignal = controls::signal;
        onResize = controls::resize;
        frames.signal('K');
    }

    @Override
    public void setRaw(boolean raw) {
        frames.signal(raw ? 'M' : 'C');
    }

    @Override
    public boolean isTerminal() {
        return isTerminal;
    }

    @Override
    public InputStream input() {
        return this;
    }

    @Override
    protected ByteBuffer nextChunk() throws InterruptedException {
        frames.signal('R');
        return ByteBuffer.wrap(chunks.take());
    }
}
