package dev.reeve.agent.http;

import dev.reeve.api.Frames;
import dev.reeve.api.Keyboard;
import dev.reeve.api.PieceStream;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.runtime.Attached;
import dev.reeve.runtime.Invocation;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The thin client's input. It sends a piece only when asked, so its other frames never wait behind one. */
final class ClientKeyboard extends PieceStream implements Keyboard {
    private static final Pattern SIZE = Pattern.compile("(\\d{1,4}) (\\d{1,4})");

    private final Frames frames;
    private final boolean isTerminal;
    private final BlockingQueue<byte[]> pieces = new ArrayBlockingQueue<>(1);
    private volatile Runnable onInterrupt = () -> {};
    private volatile Consumer<Signal> onSignal = _ -> {};
    private volatile Consumer<Invocation.Size> onResize = _ -> {};

    ClientKeyboard(Frames frames, boolean isTerminal) {
        this.frames = frames;
        this.isTerminal = isTerminal;
    }

    void take(Frames.Frame frame) {
        Matcher size = SIZE.matcher(frame.type() == 'W' ? frame.text() : "");
        if (frame.type() == 'N') {
            boolean _ = pieces.offer(frame.payload());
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
    public void divertTo(Attached.Controls controls) {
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
    protected ByteBuffer nextPiece() throws InterruptedException {
        frames.signal('R');
        return ByteBuffer.wrap(pieces.take());
    }
}
