package dev.reeve.api.web;

import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EofException;

/**
 * Request and response bodies for threads that may outlive the request. Jetty then throws unchecked exceptions, which
 * would end the daemon. These streams report the end of the connection instead.
 */
final class HttpBodies {

    private HttpBodies() {}

    static InputStream of(Content.Source request) {
        return new FilterInputStream(Content.Source.asInputStream(request)) {
            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                try {
                    return in.read(bytes, offset, length);
                } catch (RuntimeException completed) {
                    throw new EofException(completed);
                }
            }
        };
    }

    /** The first flush sends the response headers. */
    static OutputStream to(Content.Sink response) {
        return new FilterOutputStream(Content.Sink.asOutputStream(response)) {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                try {
                    out.write(bytes, offset, length);
                } catch (RuntimeException completed) {
                    throw new EofException(completed);
                }
            }

            @Override
            public void flush() throws IOException {
                try {
                    out.flush();
                } catch (RuntimeException completed) {
                    throw new EofException(completed);
                }
            }
        };
    }
}
