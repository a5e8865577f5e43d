package dev.reeve.api.web;

import java.io.IOException;
import java.util.List;

/** The parameters that a route takes, and what it does. {@code name} is the project, secret or route in its path. */
public record HttpRoute(List<String> parameters, Action action) {
    public interface Action {
        void run(HttpExchange exchange, String name) throws IOException, InterruptedException;
    }

    public interface Query {
        Object run(HttpExchange exchange, String name) throws IOException, InterruptedException;
    }

    /** One that answers with a value, as JSON. */
    public static HttpRoute answering(List<String> parameters, Query query) {
        return new HttpRoute(parameters, (exchange, name) -> exchange.answer(200, query.run(exchange, name)));
    }
}
