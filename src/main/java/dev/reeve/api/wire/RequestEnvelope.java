package dev.reeve.api.wire;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.reeve.api.request.Operation;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.api.request.Request;
import dev.reeve.api.request.RequestTypes;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.DatabindContext;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.annotation.JsonTypeIdResolver;
import tools.jackson.databind.jsontype.impl.TypeIdResolverBase;

/** The first frame of a call. A server sets {@code user} for a node's audit log. */
public record RequestEnvelope(
        int protocol,

        @JsonTypeInfo(use = JsonTypeInfo.Id.CUSTOM, property = "kind") @JsonTypeIdResolver(RequestEnvelope.Tags.class)
        Request<?> ask,

        String user) {
    /** Refuses a request that the protocol does not have. */
    public static RequestEnvelope of(Request<?> request, String user) {
        // Protocol 1 sends the node's part of `down --volumes` with the tag of the whole.
        Request<?> sent = request instanceof ProjectRequest.DeleteData delete
                ? new ProjectRequest.Down(delete.project(), true)
                : request;
        if (sent.operation().tag().isEmpty()) {
            throw notForFleet();
        }
        return new RequestEnvelope(LinkMessage.PROTOCOL, sent, user);
    }

    public static RefusedException notForFleet() {
        return new RefusedException(
                ErrorCode.CONFLICT, "A fleet does not offer this. Do it on one of its machines, with `reeve -H HOST`.");
    }

    /** Maps requests to their {@link Operation#tag}, and back. A request without a tag can never be read. */
    static final class Tags extends TypeIdResolverBase {
        private static final Map<String, Class<?>> BY_TAG = new ConcurrentHashMap<>();

        @Override
        public String idFromValue(DatabindContext context, Object request) {
            return ((Request<?>) request).operation().tag();
        }

        @Override
        public String idFromValueAndType(DatabindContext context, Object request, Class<?> type) {
            return idFromValue(context, request);
        }

        @Override
        public @Nullable JavaType typeFromId(DatabindContext context, String tag) {
            Class<?> type = tag.isEmpty() ? null : BY_TAG.computeIfAbsent(tag, Tags::find);
            return type == null ? null : context.constructType(type);
        }

        private static @Nullable Class<?> find(String tag) {
            return RequestTypes.all()
                    .filter(request ->
                            tag.equals(request.getAnnotation(Operation.class).tag()))
                    .findFirst()
                    .orElse(null);
        }

        @Override
        public JsonTypeInfo.Id getMechanism() {
            return JsonTypeInfo.Id.CUSTOM;
        }
    }
}
