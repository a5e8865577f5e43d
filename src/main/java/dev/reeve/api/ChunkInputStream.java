package dev.reeve.api;

import dev.reeve.base.archive.BulkInputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;

/** A stream of the chunks that another thread receives. */
public abstract class ChunkInputStream extends BulkInputStream {
    private ByteBuffer chunk = ByteBuffer.allocate(0);
    private boolean ended;

    /** Waits for the next chunk. An empty chunk ends the stream. */
    protected abstract ByteBuffer nextChunk() throws InterruptedException;

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        if (length > 0 && !fill()) {
            return -1;
        }
        int count = Math.min(length, chunk.remaining());
        chunk.get(bytes, offset, count);
        return count;
    }

    @Override
    public int available() {
        return chunk.remaining();
    }

    private boolean fill() throws InterruptedIOException {
        if (!chunk.hasRemaining() && !ended) {
            try {
                chunk = nextChunk();
            } catch (InterruptedException over) {
                throw new InterruptedIOException("the input was cut off");
            }
            ended = !chunk.hasRemaining();
        }
        return !ended;
    }
}
