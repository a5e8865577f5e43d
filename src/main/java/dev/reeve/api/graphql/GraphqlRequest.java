package dev.reeve.api.graphql;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.reeve.api.RequiredField;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A request as a client sends it. {@code extensions} are ignored. */
public record GraphqlRequest(
        @RequiredField @Nullable String query,
        @JsonProperty("operationName") @Nullable String operationName,
        @Nullable Map<String, Object> variables,
        @Nullable Map<String, Object> extensions) {
    public static final int MAX_BYTES = 64 << 10;
}
