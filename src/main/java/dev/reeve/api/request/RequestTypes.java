package dev.reeve.api.request;

import dev.reeve.base.json.Json;
import java.util.Arrays;
import java.util.stream.Stream;
import tools.jackson.databind.JavaType;

/** Reads the requests' declarations, for the fleet's protocol and the OpenAPI document. */
public final class RequestTypes {
    private RequestTypes() {}

    /** Every request record. */
    public static Stream<Class<?>> all() {
        return recordsOf(Request.class);
    }

    private static Stream<Class<?>> recordsOf(Class<?> type) {
        return type.isRecord()
                ? Stream.of(type)
                : Arrays.stream(type.getPermittedSubclasses()).flatMap(RequestTypes::recordsOf);
    }

    public static JavaType resultOf(Class<?> request) {
        return Json.typeArgument(request, Request.class);
    }

    /** The type of a {@link Streaming} request's items. */
    public static JavaType itemOf(Class<?> request) {
        return Json.typeArgument(request, Streaming.class);
    }
}
