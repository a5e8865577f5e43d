package dev.reeve.api.wire;

import dev.reeve.api.ChunkInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * Buffers incoming chunks within a flow-control window. {@code taken} notifies the sender that there is room for
 * another.
 */
final class ReceiveWindow extends ChunkInputStream {
    private static final ByteBuffer END = ByteBuffer.allocate(0);

    private final BlockingQueue<ByteBuffer> chunks = new LinkedBlockingQueue<>();
    private final int window;
    private final Runnable taken;

    ReceiveWindow(int window, Runnable taken) {
        this.window = window;
        this.taken = taken;
    }

    /** An empty chunk ends the stream. */
    void add(ByteBuffer next) throws IOException {
        if (chunks.size() > window) {
            throw new IOException("the other end sent more than its window");
        }
        chunks.add(next);
    }

    void end() {
        chunks.add(END);
    }

    @Override
    protected ByteBuffer nextChunk() throws InterruptedException {
        ByteBuffer chunk = chunks.take();
        if (chunk.hasRemaining()) {
            taken.run();
        }
        return chunk;
    }
}
