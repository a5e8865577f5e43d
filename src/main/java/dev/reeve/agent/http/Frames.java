package dev.reeve.agent.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.concurrent.locks.ReentrantLock;

/** The thin client's two streams of frames. See docs/formats.md. */
final class Frames {
    private static final int MAX_FRAME_BYTES = 1 << 20;

    @SuppressWarnings("ArrayRecordComponent") // frames are never compared
    record Frame(char type, byte[] payload) {
        String text() {
            return new String(payload, UTF_8);
        }
    }

    private final DataInputStream input;
    private final DataOutputStream output;
    private final ReentrantLock sending = new ReentrantLock();

    /** Sends the response's head. */
    Frames(Exchange exchange) throws IOException {
        input = new DataInputStream(exchange.input());
        output = new DataOutputStream(exchange.output("application/octet-stream"));
        output.flush();
    }

    Frame receive() throws IOException {
        char type = (char) input.readUnsignedByte();
        int length = input.readInt();
        if (length < 0 || length > MAX_FRAME_BYTES) {
            throw new IOException("the client sent more than the limit");
        }
        byte[] payload = new byte[length];
        input.readFully(payload);
        return new Frame(type, payload);
    }

    /** Each write is one frame. */
    OutputStream stream(char type) {
        return new OutputStream() {
            @Override
            public void write(int b) throws IOException {
                write(new byte[] {(byte) b}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                send(type, bytes, offset, length);
            }
        };
    }

    /** A frame with no payload. A client that has hung up is noticed by whoever receives. */
    void signal(char type) {
        try {
            send(type, new byte[0], 0, 0);
        } catch (IOException hungUp) {
            // See above.
        }
    }

    private void send(char type, byte[] bytes, int offset, int length) throws IOException {
        sending.lock();
        try {
            output.writeByte(type);
            output.writeInt(length);
            output.write(bytes, offset, length);
            output.flush();
        } finally {
            sending.unlock();
        }
    }
}
