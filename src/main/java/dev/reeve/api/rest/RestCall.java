package dev.reeve.api.rest;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.web.HttpExchange;
import dev.reeve.base.value.Values;
import java.util.List;
import java.util.Map;

/** One HTTP request that has been matched to a route. {@code handler} acts for its authenticated sender. */
public record RestCall(HttpExchange exchange, Map<String, String> pathValues, RequestHandler handler) {
    public <T> T get(RestParameter<T> parameter) {
        String name = parameter.name();
        return switch (parameter.location()) {
            case PATH -> parameter.parser().apply(List.of(requireNonNull(pathValues.get(name))));
            case HEADER -> parameter.parser().apply(List.of(exchange.header(name)));
            case QUERY -> Values.parseNamed(name, exchange.parameters(name), parameter.parser());
        };
    }
}
