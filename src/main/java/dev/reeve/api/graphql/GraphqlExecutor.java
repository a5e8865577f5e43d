package dev.reeve.api.graphql;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.base.archive.BundledFiles;
import dev.reeve.base.error.ErrorCode;
import graphql.ExecutionInput;
import graphql.ExecutionResult;
import graphql.GraphQL;
import graphql.GraphQLError;
import graphql.execution.DataFetcherExceptionHandlerResult;
import graphql.execution.ResultNodesInfo;
import graphql.schema.idl.SchemaGenerator;
import graphql.schema.idl.SchemaParser;
import graphql.schema.idl.TypeDefinitionRegistry;
import java.io.IOException;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.reactivestreams.Publisher;

/** Runs GraphQL operations on the caller's thread. The library is loaded with this class. */
public final class GraphqlExecutor {
    private static final GraphQL ENGINE = engine();

    private GraphqlExecutor() {}

    public static GraphqlResponse once(GraphqlRequest request, RequestHandler handler) {
        ExecutionResult result = execute(request, handler, new SubscriptionPublisher(_ -> {}));
        return result.getData() instanceof Publisher<?>
                ? GraphqlResponse.invalid("A subscription needs a WebSocket, or 'Accept: text/event-stream'.")
                : GraphqlResponse.of(result);
    }

    /** Sends one response, or those of a subscription until the sink throws or this thread is interrupted. */
    public static void stream(GraphqlRequest request, RequestHandler handler, StreamSink<GraphqlResponse> sink)
            throws IOException, InterruptedException {
        SubscriptionPublisher relay = new SubscriptionPublisher(sink);
        ExecutionResult result = execute(request, handler, relay);
        if (result.getData() instanceof Publisher<?> answers) {
            relay.drain(answers);
        } else {
            sink.accept(GraphqlResponse.of(result));
        }
    }

    private static ExecutionResult execute(
            GraphqlRequest request, RequestHandler handler, SubscriptionPublisher relay) {
        if (request.query() == null) {
            return refusal(ErrorCode.INVALID_REQUEST, "There is no query.");
        }
        Resolvers resolvers = new Resolvers(handler, relay);
        ExecutionInput input = ExecutionInput.newExecutionInput(request.query())
                .operationName(request.operationName())
                .variables(requireNonNullElse(request.variables(), Map.of()))
                .locale(Locale.ENGLISH)
                .graphQLContext(
                        Map.of(Resolvers.class, resolvers, ResultNodesInfo.MAX_RESULT_NODES, QueryLimits.MAX_VALUES))
                .build();
        ExecutionResult result;
        try {
            result = ENGINE.execute(input);
        } catch (RuntimeException invalid) {
            // The library throws on some invalid operations, such as a subscription whose only field is skipped.
            return refusal(ErrorCode.INVALID_REQUEST, "That is not a valid operation.");
        }
        ResultNodesInfo values = input.getGraphQLContext().get(ResultNodesInfo.RESULT_NODES_INFO);
        return values != null && values.isMaxResultNodesExceeded()
                ? refusal(ErrorCode.TOO_LARGE, "The answer would have over " + QueryLimits.MAX_VALUES + " values.")
                : result;
    }

    private static ExecutionResult refusal(ErrorCode code, String message) {
        return ExecutionResult.newExecutionResult()
                .addError(GraphqlErrors.of(code, message))
                .build();
    }

    private static GraphQL engine() {
        TypeDefinitionRegistry types =
                new SchemaParser().parse(BundledFiles.read(GraphqlExecutor.class, "schema.graphql"));
        return GraphQL.newGraphQL(new SchemaGenerator().makeExecutableSchema(types, Resolvers.wiring()))
                .instrumentation(new QueryLimits())
                .defaultDataFetcherExceptionHandler(failure -> {
                    GraphQLError error = GraphqlErrors.builder(failure.getException())
                            .path(failure.getPath())
                            .location(failure.getSourceLocation())
                            .build();
                    return CompletableFuture.completedFuture(
                            DataFetcherExceptionHandlerResult.newResult(error).build());
                })
                .build();
    }
}
