package dev.reeve.base.http;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import org.apache.hc.client5.http.classic.methods.HttpUriRequestBase;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.ConnectionClosedException;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.TruncatedChunkException;

/** An answer whose body has yet to be read. {@code source} is what was asked for, after any redirects. */
record ClientResponse(RemoteFile source, HttpUriRequestBase request, ClassicHttpResponse message)
        implements AutoCloseable {
    private static final int BUFFER_BYTES = 8 << 10;

    int status() {
        return message.getCode();
    }

    /** Empty if it has none. */
    String header(String name) {
        return headers(name).stream().findFirst().orElse("");
    }

    List<String> headers(String name) {
        return Arrays.stream(message.getHeaders(name))
                .map(Header::getValue)
                .map(String::strip)
                .toList();
    }

    /** Negative where it is unknown. */
    long length() {
        return message.getEntity() == null ? 0 : message.getEntity().getContentLength();
    }

    /** As {@link InputStream#read(byte[])}. A body that is shorter than announced fails. */
    int read(byte[] buffer) throws IOException {
        try {
            return message.getEntity() == null
                    ? -1
                    : message.getEntity().getContent().read(buffer);
        } catch (ConnectionClosedException | TruncatedChunkException early) {
            throw new EOFException("the connection was closed early");
        }
    }

    /** The whole body, or somewhat more than {@code limit} bytes of it. */
    byte[] readUpTo(int limit) throws IOException {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        byte[] buffer = new byte[BUFFER_BYTES];
        for (int count = 0; count >= 0 && body.size() <= limit; ) {
            count = read(buffer);
            body.write(buffer, 0, Math.max(0, count));
        }
        return body.toByteArray();
    }

    /** Keeps the connection if the body was read to its end, and drops it otherwise. Closing the message would read on. */
    @Override
    public void close() {
        request.cancel();
    }
}
