package dev.reeve.api.rest;

import dev.reeve.api.ErrorResponse;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.web.HttpExchange;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Passes an HTTP request to its route. */
public record RouteDispatcher(List<RestRoute> routes) {
    public void dispatch(HttpExchange exchange, RequestHandler handler) throws IOException, InterruptedException {
        Set<String> methods = new TreeSet<>();
        for (RestRoute route : routes) {
            Optional<Map<String, String>> pathValues = route.match(exchange.path());
            if (pathValues.isPresent() && route.method().equals(exchange.method())) {
                run(route, new RestCall(exchange, pathValues.get(), handler));
                return;
            }
            pathValues.ifPresent(_ -> methods.add(route.method()));
        }
        String message = "There is no such route. An agent's GET /v1/openapi.yaml lists them.";
        if (!methods.isEmpty()) {
            exchange.setHeader("Allow", String.join(", ", methods));
            message = "This route takes only " + String.join(" or ", methods) + ".";
        }
        exchange.answer(methods.isEmpty() ? 404 : 405, new ErrorResponse(ErrorCode.NO_ROUTE, message));
    }

    private static void run(RestRoute route, RestCall call) throws IOException, InterruptedException {
        call.exchange().rejectParametersOtherThan(route.queryNames());
        if (route.body() == null && call.exchange().input().read() >= 0) {
            throw new InvalidValueException("This route takes no body. Put its parameters in the query.");
        }
        route.action().run(call);
    }
}
