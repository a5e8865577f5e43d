package dev.reeve.base.http;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.ContentLengthStrategy;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.HttpStatus;
import org.apache.hc.core5.http.MessageConstraintException;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.DefaultContentLengthStrategy;
import org.apache.hc.core5.http.impl.io.ChunkedInputStream;
import org.apache.hc.core5.http.impl.io.ContentLengthInputStream;
import org.apache.hc.core5.http.impl.io.DefaultHttpResponseParser;
import org.apache.hc.core5.http.impl.io.IdentityInputStream;
import org.apache.hc.core5.http.impl.io.SessionInputBufferImpl;
import org.apache.hc.core5.http.message.MessageSupport;
import org.apache.hc.core5.util.CharArrayBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Reads one response from a {@link ClientConnection}, in bounded memory.
 *
 * <p>If the status line is valid but the headers are malformed or too large, the response still has its status, and
 * only reading its body fails. So a service with a careless HTTP server can pass a health check.
 */
final class ResponseReader extends DefaultHttpResponseParser {
    private static final int BUFFER_BYTES = 2 << 10;
    private static final int MAX_LINE_BYTES = 8 << 10;
    private static final int MAX_HEADERS = 64;
    private static final int MAX_INTERIM_RESPONSES = 100;
    private static final Http1Config LIMITS = Http1Config.custom()
            .setMaxLineLength(MAX_LINE_BYTES)
            .setMaxHeaderCount(MAX_HEADERS)
            .build();

    private final SessionInputBufferImpl buffer = new SessionInputBufferImpl(BUFFER_BYTES, MAX_LINE_BYTES);
    private final InputStream input;
    private final Closeable socket;

    /** Set as soon as the final response's status line has been parsed. */
    private @Nullable ClassicHttpResponse head;

    ResponseReader(InputStream input, Closeable socket) {
        super(LIMITS);
        this.input = input;
        this.socket = socket;
    }

    ClientResponse read(String method) throws IOException {
        try {
            for (int interim = 0; head == null; interim++) {
                if (interim > MAX_INTERIM_RESPONSES) {
                    throw new MessageConstraintException("too many interim responses");
                }
                if (parse(buffer, input) == null) {
                    throw new EOFException("it hung up without an answer");
                }
            }
            long length = MessageSupport.canResponseHaveBody(method, head)
                    ? DefaultContentLengthStrategy.INSTANCE.determineLength(head)
                    : 0;
            return new ClientResponse(head, length, body(length), socket);
        } catch (HttpException | MessageConstraintException | IllegalArgumentException malformed) {
            IOException failure = new IOException("the answer is not HTTP", malformed);
            if (head == null) {
                throw failure;
            }
            return new ClientResponse(head, ContentLengthStrategy.UNDEFINED, failing(failure), socket);
        }
    }

    @Override
    protected ClassicHttpResponse createMessage(CharArrayBuffer statusLine) throws IOException, HttpException {
        ClassicHttpResponse message = super.createMessage(statusLine);
        boolean interim = message.getCode() / 100 == 1 && message.getCode() != HttpStatus.SC_SWITCHING_PROTOCOLS;
        head = interim ? null : message;
        return message;
    }

    private InputStream body(long length) {
        if (length == ContentLengthStrategy.CHUNKED) {
            return new ChunkedInputStream(buffer, input, LIMITS);
        }
        return length < 0
                ? new IdentityInputStream(buffer, input)
                : new ContentLengthInputStream(buffer, input, length);
    }

    @SuppressWarnings("InputStreamSlowMultibyteRead") // the first byte already fails
    private static InputStream failing(IOException failure) {
        return new InputStream() {
            @Override
            public int read() throws IOException {
                throw failure;
            }
        };
    }
}
