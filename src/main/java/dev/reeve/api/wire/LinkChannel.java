package dev.reeve.api.wire;

import java.io.BufferedOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.Semaphore;
import java.util.function.BiConsumer;

/** One call's bytes within a {@link NodeLink}. Neither end sends more than the other has room for. */
final class LinkChannel {
    private static final int CHUNK_BYTES = 32 << 10;
    private static final int WINDOW_CHUNKS = 16;

    private final BiConsumer<Character, byte[]> post;
    private final Runnable unregister;
    private final Semaphore window = new Semaphore(WINDOW_CHUNKS);
    private final ReceiveWindow inflow;
    private volatile boolean ended;

    LinkChannel(BiConsumer<Character, byte[]> post, Runnable unregister) {
        this.post = post;
        this.unregister = unregister;
        this.inflow = new ReceiveWindow(WINDOW_CHUNKS, () -> post.accept('W', new byte[0]));
    }

    DuplexStream pipe() {
        return new DuplexStream(inflow, new BufferedOutputStream(new Outflow(), CHUNK_BYTES), () -> {
            if (!ended) {
                post.accept('C', new byte[0]);
                end();
            }
        });
    }

    /** Never blocks. */
    void dispatch(char type, ByteBuffer payload) throws IOException {
        switch (type) {
            case 'D' -> {
                if (payload.remaining() > CHUNK_BYTES) {
                    throw new IOException("the other end sent more than the limit");
                }
                inflow.add(payload);
            }
            case 'W' -> window.release(window.availablePermits() < WINDOW_CHUNKS ? 1 : 0);
            default -> end();
        }
    }

    /** Data that has already arrived can still be read. */
    void end() {
        ended = true;
        unregister.run();
        inflow.end();
        window.release(WINDOW_CHUNKS);
    }

    private final class Outflow extends OutputStream {
        @Override
        public void write(int b) throws IOException {
            write(new byte[] {(byte) b}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            for (int from = offset; from < offset + length; from += CHUNK_BYTES) {
                try {
                    window.acquire();
                } catch (InterruptedException cancelled) {
                    throw new InterruptedIOException();
                }
                if (ended) {
                    window.release();
                    throw new EOFException();
                }
                post.accept('D', Arrays.copyOfRange(bytes, from, Math.min(from + CHUNK_BYTES, offset + length)));
            }
        }
    }
}
