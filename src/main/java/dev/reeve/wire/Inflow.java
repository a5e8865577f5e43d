package dev.reeve.wire;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** A stream of the pieces that another thread receives. {@code taken} tells the sender that there is room for another. */
final class Inflow extends InputStream {
    private static final ByteBuffer END = ByteBuffer.allocate(0);

    private final BlockingQueue<ByteBuffer> pieces = new LinkedBlockingQueue<>();
    private final int window;
    private final Runnable taken;
    private ByteBuffer piece = END;
    private boolean ended;

    Inflow(int window, Runnable taken) {
        this.window = window;
        this.taken = taken;
    }

    /** An empty piece ends the stream. */
    void add(ByteBuffer next) throws IOException {
        if (pieces.size() > window) {
            throw new IOException("the other end sent more than its window");
        }
        pieces.add(next);
    }

    void end() {
        pieces.add(END);
    }

    @Override
    public int read() throws IOException {
        return fill() ? piece.get() & 0xff : -1;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        if (length > 0 && !fill()) {
            return -1;
        }
        int count = Math.min(length, piece.remaining());
        piece.get(bytes, offset, count);
        return count;
    }

    @Override
    public int available() {
        return piece.remaining();
    }

    private boolean fill() throws InterruptedIOException {
        if (!piece.hasRemaining() && !ended) {
            try {
                piece = pieces.take();
            } catch (InterruptedException over) {
                throw new InterruptedIOException("the input was cut off");
            }
            ended = !piece.hasRemaining();
            if (!ended) {
                taken.run();
            }
        }
        return !ended;
    }
}
