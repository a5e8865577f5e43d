package dev.reeve.web;

import dev.reeve.api.Oversight;
import dev.reeve.graphql.Answer;
import dev.reeve.graphql.Graphql;
import dev.reeve.graphql.GraphqlRequest;
import dev.reeve.json.Json;
import dev.reeve.logs.Feed;
import dev.reeve.manifest.spec.ByteSize;
import dev.reeve.manifest.spec.InvalidValueException;
import java.io.IOException;

/** GraphQL over HTTP: one answer as JSON, or any number as server-sent events. */
final class GraphqlPost {
    private static final String EVENTS = "text/event-stream";

    private GraphqlPost() {}

    static void serve(Exchange exchange, Oversight oversight) throws IOException, InterruptedException {
        GraphqlRequest request;
        try {
            request = exchange.body(GraphqlRequest.class, GraphqlRequest.MAX_BYTES);
        } catch (InvalidValueException invalid) {
            exchange.answer(
                    400,
                    Answer.invalid("The body must be JSON of at most " + new ByteSize(GraphqlRequest.MAX_BYTES)
                                    + ", with a query, and perhaps variables and an operationName.")
                            .fields());
            return;
        }
        if (!exchange.header("Accept").contains(EVENTS)) {
            exchange.answer(200, Graphql.once(request, oversight).fields());
            return;
        }
        Feed<String> events = exchange.stream(EVENTS, ":\n\n");
        Graphql.stream(
                request,
                oversight,
                events.from(answer -> "event: next\ndata: " + Json.write(answer.fields()) + "\n\n"));
        events.accept("event: complete\ndata:\n\n");
        events.caughtUp();
    }
}
