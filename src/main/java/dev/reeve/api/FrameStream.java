package dev.reeve.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.json.Json;
import dev.reeve.base.json.NullnessValidator;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JavaType;

/**
 * Frames in both directions, each a letter, a length and that many bytes. Any thread may send, and one thread receives.
 */
public final class FrameStream {
    @SuppressWarnings("ArrayRecordComponent") // frames are never compared
    public record Frame(char type, byte[] payload) {
        public String text() {
            return new String(payload, UTF_8);
        }

        public <T> T json(Class<T> shape) throws IOException {
            return json(Json.type(shape));
        }

        @SuppressWarnings("TypeParameterUnusedInFormals") // the type is known only at run time
        public <T> T json(JavaType shape) throws IOException {
            try {
                T value = Json.read(text(), shape);
                NullnessValidator.check(value);
                return value;
            } catch (JacksonException malformed) {
                throw new IOException(
                        "a message is malformed or from another version: " + malformed.getOriginalMessage(), malformed);
            }
        }
    }

    private final DataInputStream input;
    private final DataOutputStream output;
    private final int limit;

    /** {@code limit} is the largest frame that may be received. */
    public FrameStream(InputStream input, OutputStream output, int limit) {
        this.input = new DataInputStream(input);
        this.output = new DataOutputStream(output);
        this.limit = limit;
    }

    public Frame receive() throws IOException {
        char type = (char) input.readUnsignedByte();
        int length = input.readInt();
        if (length < 0 || length > limit) {
            throw new IOException("the other end sent more than the limit");
        }
        byte[] payload = new byte[length];
        input.readFully(payload);
        return new Frame(type, payload);
    }

    /** Each write is one frame. */
    public OutputStream stream(char type) {
        return new OutputStream() {
            @Override
            public void write(int b) throws IOException {
                write(new byte[] {(byte) b}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                send(type, bytes, offset, length, true);
            }
        };
    }

    /** Sends a frame with no payload. It ignores a closed connection. */
    public void signal(char type) {
        try {
            send(type, new byte[0]);
        } catch (IOException hungUp) {
            // The receiving thread detects it.
        }
    }

    public void send(char type, byte[] payload) throws IOException {
        send(type, payload, 0, payload.length, true);
    }

    public void sendJson(char type, Object value) throws IOException {
        send(type, Json.write(value).getBytes(UTF_8));
    }

    /** Like {@link #sendJson}, but ignores a closed connection. */
    public void sendQuietly(char type, Object value) {
        try {
            sendJson(type, value);
        } catch (IOException hungUp) {
            // The receiving thread detects it.
        }
    }

    /** The frame may stay in a buffer until the next frame is sent. */
    public void queue(char type, byte[] payload) throws IOException {
        send(type, payload, 0, payload.length, false);
    }

    public synchronized void flush() throws IOException {
        output.flush();
    }

    private synchronized void send(char type, byte[] bytes, int offset, int length, boolean flush) throws IOException {
        output.writeByte(type);
        output.writeInt(length);
        output.write(bytes, offset, length);
        if (flush) {
            output.flush();
        }
    }
}
