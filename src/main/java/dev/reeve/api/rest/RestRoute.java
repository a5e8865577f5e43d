package dev.reeve.api.rest;

import dev.reeve.api.request.ProjectRequest;
import dev.reeve.api.request.Request;
import dev.reeve.api.request.Streaming;
import dev.reeve.api.web.HttpExchange;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One row of the REST table. It serves its route, and describes it for the OpenAPI document.
 *
 * @param path with a path parameter written as <code>{name}</code>
 * @param body null if the route takes none
 */
public record RestRoute(
        String method,
        String path,
        String id,
        String summary,
        List<RestParameter<?>> parameters,
        @Nullable Content body,
        List<Response> responses,
        Action action) {
    public interface Action {
        void run(RestCall call) throws IOException, InterruptedException;
    }

    /** Builds a route's request from its parameters and body. */
    public interface Binding<Q> {
        Q bind(RestCall call) throws IOException, InterruptedException;
    }

    /**
     * The body of a request or a response.
     *
     * @param type the Java type of the content. A request's class means its result, or its items if it streams
     * @param field if not null, the content is an object that holds the value in this field
     */
    public record Content(
            String mediaType, Class<?> type, @Nullable String field) {
        public static final Content BYTES = text("application/octet-stream");

        public static Content json(Class<?> type) {
            return new Content(HttpExchange.JSON, type, null);
        }

        public static Content lines(Class<?> type) {
            return new Content("application/x-ndjson", type, null);
        }

        public static Content text(String mediaType) {
            return new Content(mediaType, String.class, null);
        }
    }

    public record Response(int status, String description, List<Content> contents) {
        public static Response ok(String description, Content... contents) {
            return new Response(200, description, List.of(contents));
        }
    }

    /** Begins a row. {@code route} is a method and a path, as in {@code GET /v1/status}. */
    public static Builder route(String route, String id, String summary, RestParameter<?>... parameters) {
        return new Builder(route, id, summary, List.of(parameters), null, "Done.");
    }

    public record Builder(
            String route,
            String id,
            String summary,
            List<RestParameter<?>> parameters,
            @Nullable Content body,
            String success) {
        public Builder with(RestParameter<?>... all) {
            return new Builder(route, id, summary, List.of(all), body, success);
        }

        public Builder taking(Content content) {
            return new Builder(route, id, summary, parameters, content, success);
        }

        /** Describes the successful response. */
        public Builder meaning(String description) {
            return new Builder(route, id, summary, parameters, body, description);
        }

        /** The response is the request's result. */
        public <Q extends Request<?>> RestRoute sends(Class<Q> type, Binding<Q> binding) {
            return sends(type, null, binding);
        }

        /** The response is an object with the request's result in {@code field}, or the result itself if that is null. */
        public <Q extends Request<?>> RestRoute sends(Class<Q> type, @Nullable String field, Binding<Q> binding) {
            Action action = call -> {
                Request<?> request = binding.bind(call);
                Object result = call.handler().handle(request);
                call.exchange().answer(200, field == null ? result : Map.of(field, result));
            };
            return runs(action, Response.ok(success, new Content(HttpExchange.JSON, type, field)));
        }

        /** The response is the result of a change to a project. */
        public RestRoute changes(Binding<ProjectRequest.Change> binding) {
            return meaning("The change was stored. `ok` says whether the services reached their goals.")
                    .sends(ProjectRequest.Change.class, binding);
        }

        /** The response has a line for each of the request's items. */
        public <T, Q extends Request<Boolean> & Streaming<T>> RestRoute streams(Class<Q> type, Binding<Q> binding) {
            return runs(
                    call -> call.handler().stream(
                            binding.bind(call), call.exchange().<T>lines()),
                    Response.ok("One record per line. Empty lines are heartbeats.", Content.lines(type)));
        }

        /** The action writes the response itself. */
        public RestRoute runs(Action action, Response... responses) {
            String[] parts = route.split(" ", 2);
            return new RestRoute(parts[0], parts[1], id, summary, parameters, body, List.of(responses), action);
        }
    }

    Content result() {
        return responses.getFirst().contents().getFirst();
    }

    List<String> queryNames() {
        return parameters.stream()
                .filter(parameter -> parameter.location() == RestParameter.Location.QUERY)
                .map(RestParameter::name)
                .toList();
    }

    /** Returns the values of the path parameters, or empty if this route has another path. */
    Optional<Map<String, String>> match(String requested) {
        String[] expected = path.split("/", -1);
        String[] actual = requested.split("/", -1);
        if (expected.length != actual.length) {
            return Optional.empty();
        }
        Map<String, String> values = new HashMap<>();
        for (int i = 0; i < expected.length; i++) {
            if (expected[i].startsWith("{") && !actual[i].isEmpty()) {
                values.put(expected[i].substring(1, expected[i].length() - 1), actual[i]);
            } else if (!expected[i].equals(actual[i])) {
                return Optional.empty();
            }
        }
        return Optional.of(values);
    }
}
