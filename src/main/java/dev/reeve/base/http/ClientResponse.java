package dev.reeve.base.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.archive.BulkInputStream;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.hc.client5.http.utils.DateUtils;
import org.apache.hc.core5.http.ConnectionClosedException;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpResponse;
import org.apache.hc.core5.http.TruncatedChunkException;
import org.apache.hc.core5.io.Closer;

/** An HTTP response whose body has not been read yet. Closing it never blocks, and never reads the rest of the body. */
public final class ClientResponse implements AutoCloseable {
    private final HttpResponse head;
    private final long length;
    private final InputStream content;
    private final Closeable connection;

    ClientResponse(HttpResponse head, long length, InputStream content, Closeable connection) {
        this.head = head;
        this.length = length;
        this.content = content;
        this.connection = connection;
    }

    public int status() {
        return head.getCode();
    }

    /** Returns the first header of this name, or an empty string. */
    public String header(String name) {
        Header first = head.getFirstHeader(name);
        return first == null ? "" : first.getValue().strip();
    }

    public List<String> headers(String name) {
        return Arrays.stream(head.getHeaders(name))
                .map(header -> header.getValue().strip())
                .toList();
    }

    /** Empty if the header is absent or is not a date. */
    public Optional<Instant> dateHeader(String name) {
        return Optional.ofNullable(DateUtils.parseStandardDate(header(name)));
    }

    /** The length of the body, or a negative number if it is unknown. */
    public long length() {
        return length;
    }

    /** A read throws {@link EOFException} if the body is shorter than announced. Closing the stream closes the response. */
    public InputStream body() {
        return new Body();
    }

    /** Reads at most {@code limit} bytes of the body, as UTF-8. */
    public String text(int limit) throws IOException {
        return new String(body().readNBytes(limit), UTF_8);
    }

    @Override
    public void close() {
        Closer.closeQuietly(connection);
    }

    private final class Body extends BulkInputStream {
        @Override
        public int read(byte[] buffer, int offset, int count) throws IOException {
            try {
                return content.read(buffer, offset, count);
            } catch (ConnectionClosedException | TruncatedChunkException early) {
                throw new EOFException("the connection was closed early");
            }
        }

        @Override
        public int available() throws IOException {
            return content.available();
        }

        @Override
        public void close() {
            ClientResponse.this.close();
        }
    }
}
