package dev.reeve.api.web;

import dev.reeve.api.ErrorReport;
import java.io.EOFException;
import java.io.IOException;
import java.util.concurrent.Executor;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** Connects Jetty to blocking routes. It runs each request on a new thread, and turns an exception into an error response. */
public final class ExchangeHandler extends Handler.Abstract.NonBlocking {
    public interface Routes {
        void serve(HttpExchange exchange) throws IOException, InterruptedException;
    }

    private final Executor threads;
    private final Routes routes;

    public ExchangeHandler(Executor threads, Routes routes) {
        this.threads = threads;
        this.routes = routes;
    }

    @Override
    public boolean handle(Request request, Response response, Callback done) {
        request.addIdleTimeoutListener(_ -> false); // a response may take a long time to begin
        threads.execute(() -> complete(new HttpExchange(request, response), done));
        return true;
    }

    private void complete(HttpExchange exchange, Callback done) {
        try {
            answerOrRefuse(exchange);
            // After a duplex stream is closed, another thread may still be writing. Jetty would throw on success.
            if (!exchange.peer().endPoint().isOpen()) {
                throw new EOFException();
            }
            done.succeeded();
        } catch (IOException | InterruptedException clientGone) {
            done.failed(new EofException(clientGone));
        }
    }

    private void answerOrRefuse(HttpExchange exchange) throws IOException, InterruptedException {
        try {
            try {
                routes.serve(exchange);
            } finally {
                exchange.stopHeartbeat();
            }
        } catch (IOException | RuntimeException failure) {
            exchange.refuse(ErrorReport.forClient(failure, exchange.method() + " " + exchange.path()));
        }
    }
}
