package dev.reeve.api.request;

import dev.reeve.api.Progress;
import dev.reeve.api.SessionClient;
import dev.reeve.api.logs.StreamSink;
import java.io.InputStream;
import java.io.OutputStream;

/**
 * The channels between a request's sender and its handler, while the request runs.
 *
 * @param caller set by {@link GuardedHandler}, whatever the sender puts here
 * @param items receives the items of a {@link Streaming} request
 * @param streams the input and output of a session, a backup or an upload
 */
public record CallContext(Caller caller, Progress progress, StreamSink<?> items, SessionClient streams) {
    /** A context with no input, which discards all output. */
    public static CallContext silent() {
        SessionClient streams = SessionClient.of(InputStream.nullInputStream(), OutputStream.nullOutputStream());
        return new CallContext(Caller.ANONYMOUS, Progress.NONE, (Object _) -> {}, streams);
    }

    public static CallContext reading(InputStream input) {
        return silent().with(SessionClient.of(input, OutputStream.nullOutputStream()));
    }

    public static CallContext writing(OutputStream output) {
        return silent().with(SessionClient.of(InputStream.nullInputStream(), output));
    }

    public CallContext with(Progress listener) {
        return new CallContext(caller, listener, items, streams);
    }

    public CallContext with(SessionClient client) {
        return new CallContext(caller, progress, items, client);
    }

    /** {@code request} only fixes the type of the items, here and in {@link #itemsOf}. */
    public <T> CallContext with(Streaming<T> request, StreamSink<T> sink) {
        return new CallContext(caller, progress, sink, streams);
    }

    @SuppressWarnings("unchecked")
    public <T> StreamSink<T> itemsOf(Streaming<T> request) {
        return (StreamSink<T>) items;
    }

    CallContext from(Caller authenticated) {
        return new CallContext(authenticated, progress, items, streams);
    }
}
