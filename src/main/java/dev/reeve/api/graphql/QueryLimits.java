package dev.reeve.api.graphql;

import dev.reeve.base.error.ErrorCode;
import graphql.ExecutionResult;
import graphql.execution.AbortExecutionException;
import graphql.execution.instrumentation.Instrumentation;
import graphql.execution.instrumentation.InstrumentationContext;
import graphql.execution.instrumentation.InstrumentationState;
import graphql.execution.instrumentation.SimpleInstrumentationContext;
import graphql.execution.instrumentation.parameters.InstrumentationExecuteOperationParameters;
import graphql.normalized.ExecutableNormalizedOperation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Refuses an operation that is too deep or too wide, with its fragments expanded, before any of it runs. */
final class QueryLimits implements Instrumentation {
    /** This and the next limit leave room for common clients' introspection queries. */
    static final int MAX_DEPTH = 20;

    static final int MAX_FIELDS = 500;

    /** Each top-level field is a call to the agent or the fleet. */
    static final int MAX_OPERATIONS = 10;

    static final int MAX_LOG_LINES = 10_000;
    static final int MAX_LOG_CHARACTERS = 8 << 20;
    static final int MAX_VALUES = 500_000;

    @Override
    public InstrumentationContext<ExecutionResult> beginExecuteOperation(
            InstrumentationExecuteOperationParameters parameters, @Nullable InstrumentationState state) {
        ExecutableNormalizedOperation operation =
                parameters.getExecutionContext().getNormalizedQueryTree().get();
        requireAtMost(operation.getOperationDepth(), MAX_DEPTH, "levels");
        requireAtMost(operation.getOperationFieldCount(), MAX_FIELDS, "fields");
        requireAtMost(operation.getTopLevelFields().size(), MAX_OPERATIONS, "fields at its top");
        return SimpleInstrumentationContext.noOp();
    }

    private static void requireAtMost(int count, int limit, String what) {
        if (count > limit) {
            String message = "The operation has " + count + " " + what + ", and may have " + limit + ".";
            throw new AbortExecutionException(List.of(GraphqlErrors.of(ErrorCode.TOO_LARGE, message)));
        }
    }
}
