package dev.reeve.api.request;

import dev.reeve.api.Progress;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.base.error.RefusedException;
import java.io.IOException;

/**
 * Carries out requests for one caller, in this process or over a connection. A refusal is a {@link RefusedException}.
 * A change is stored before it begins, so interrupting the calling thread ends only the wait for it.
 */
public interface RequestHandler {
    /** Implement this method, and call {@link #handle}. */
    Reply answer(Request<?> request, CallContext call) throws IOException, InterruptedException;

    @SuppressWarnings("unchecked") // see Reply
    default <R> R handle(Request<R> request, CallContext call) throws IOException, InterruptedException {
        return (R) answer(request, call).value();
    }

    default <R> R handle(Request<R> request) throws IOException, InterruptedException {
        return handle(request, CallContext.silent());
    }

    default <R> R handle(Request<R> request, Progress progress) throws IOException, InterruptedException {
        return handle(request, CallContext.silent().with(progress));
    }

    default <T, Q extends Request<Boolean> & Streaming<T>> void stream(Q request, StreamSink<T> sink)
            throws IOException, InterruptedException {
        answer(request, CallContext.silent().with(request, sink));
    }
}
