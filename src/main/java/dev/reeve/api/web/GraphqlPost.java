package dev.reeve.api.web;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.graphql.GraphqlExecutor;
import dev.reeve.api.graphql.GraphqlRequest;
import dev.reeve.api.graphql.GraphqlResponse;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.json.Json;
import java.io.IOException;

/** GraphQL over HTTP: one answer as JSON, or any number as server-sent events. */
public final class GraphqlPost {
    private static final String EVENTS = "text/event-stream";

    private GraphqlPost() {}

    public static void serve(HttpExchange exchange, RequestHandler handler) throws IOException, InterruptedException {
        GraphqlRequest request;
        try {
            request = exchange.body(GraphqlRequest.class, GraphqlRequest.MAX_BYTES);
        } catch (InvalidValueException invalid) {
            exchange.answer(
                    400,
                    GraphqlResponse.invalid(requireNonNull(invalid.getMessage()))
                            .fields());
            return;
        }
        if (!exchange.header("Accept").contains(EVENTS)) {
            exchange.answer(200, GraphqlExecutor.once(request, handler).fields());
            return;
        }
        StreamSink<String> events = exchange.stream(EVENTS, ":\n\n");
        GraphqlExecutor.stream(
                request, handler, events.from(answer -> "event: next\ndata: " + Json.write(answer.fields()) + "\n\n"));
        events.accept("event: complete\ndata:\n\n");
        events.caughtUp();
    }
}
