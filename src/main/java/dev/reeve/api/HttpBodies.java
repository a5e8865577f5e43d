package dev.reeve.api;

import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EofException;

/**
 * A request's and a response's bodies, for threads that may outlast the request. Jetty then throws unchecked
 * exceptions, which would end the daemon. Here they find that the other end has gone.
 */
public final class HttpBodies {

    private HttpBodies() {}

    public static InputStream of(Content.Source request) {
        return new FilterInputStream(Content.Source.asInputStream(request)) {
            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                try {
                    return in.read(bytes, offset, length);
                } catch (RuntimeException over) {
                    throw new EofException(over);
                }
            }
        };
    }

    /** The first flush sends the response's head. */
    public static OutputStream to(Content.Sink response) {
        return new FilterOutputStream(Content.Sink.asOutputStream(response)) {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                try {
                    out.write(bytes, offset, length);
                } catch (RuntimeException over) {
                    throw new EofException(over);
                }
            }

            @Override
            public void flush() throws IOException {
                try {
                    out.flush();
                } catch (RuntimeException over) {
                    throw new EofException(over);
                }
            }
        };
    }
}
