package dev.reeve.api.graphql;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.ChangeMode;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.api.LogRecord;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.logs.LogLevel;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.request.LogRequest;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.request.RouteRequest;
import dev.reeve.api.request.StatusRequest;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.ProjectName;
import graphql.schema.DataFetcher;
import graphql.schema.DataFetchingEnvironment;
import graphql.schema.idl.RuntimeWiring;
import java.io.IOException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;

/** The schema's top-level fields, for one request. All others are the components of the records that these return. */
record Resolvers(RequestHandler handler, SubscriptionPublisher relay) {
    private static final long DEFAULT_TAIL = 100;

    private interface Resolver {
        Object resolve(Resolvers resolvers, Arguments arguments) throws IOException, InterruptedException;
    }

    static RuntimeWiring wiring() {
        return RuntimeWiring.newRuntimeWiring()
                .type(
                        "Query",
                        type -> type.dataFetcher("instances", by(Resolvers::instances))
                                .dataFetcher("logs", by(Resolvers::pastLogs))
                                .dataFetcher(
                                        "routes",
                                        by((resolvers, _) -> resolvers.handler.handle(new RouteRequest.ListRoutes()))))
                .type(
                        "Mutation",
                        type -> type.dataFetcher(
                                        "startServiceInstance",
                                        by((resolvers, given) -> resolvers.handler.handle(new ProjectRequest.Start(
                                                given.project(), given.services(), given.mode()))))
                                .dataFetcher(
                                        "restartServiceInstance",
                                        by((resolvers, given) -> resolvers.handler.handle(new ProjectRequest.Restart(
                                                given.project(), given.services(), given.mode()))))
                                .dataFetcher(
                                        "stopServiceInstance",
                                        by((resolvers, given) -> resolvers.handler.handle(new ProjectRequest.Stop(
                                                given.project(), given.services(), given.is("force"))))))
                .type(
                        "Subscription",
                        type -> type.dataFetcher(
                                        "stateChanged",
                                        by((resolvers, given) -> resolvers.events(given, Event.Type.STATE_CHANGED)))
                                .dataFetcher(
                                        "healthChanged",
                                        by((resolvers, given) -> resolvers.events(given, Event.Type.HEALTH_CHANGED)))
                                .dataFetcher("logs", by(Resolvers::newLogs)))
                .type(
                        "Instance",
                        type -> type.dataFetcher(
                                "service",
                                field -> requireNonNull(field.<ServiceStatus>getSource())
                                        .name()))
                .type(
                        "Failure",
                        type -> type.dataFetcher(
                                "service",
                                field -> requireNonNull(field.<ChangeResult.Failure>getSource())
                                        .name()))
                .type(
                        "Change",
                        type -> type.dataFetcher(
                                "instances",
                                field -> requireNonNull(field.<ChangeResult>getSource())
                                        .services()))
                .build();
    }

    private static DataFetcher<Object> by(Resolver resolver) {
        return field ->
                resolver.resolve(requireNonNull(field.getGraphQlContext().get(Resolvers.class)), new Arguments(field));
    }

    private List<ServiceStatus> instances(Arguments given) throws IOException, InterruptedException {
        List<String> services = given.services();
        return handler.handle(new StatusRequest.Status(given.anyProject())).services().stream()
                .filter(instance -> services.isEmpty() || services.contains(instance.name()))
                .filter(instance ->
                        given.text("state").map(instance.state().name()::equals).orElse(true))
                .toList();
    }

    private List<LogRecord> pastLogs(Arguments given) throws IOException, InterruptedException {
        List<LogRecord> lines = new ArrayList<>();
        AtomicLong characters = new AtomicLong();
        handler.stream(new LogRequest.ParsedLogs(given.project(), given.services(), given.logQuery(false)), line -> {
            if (lines.size() == QueryLimits.MAX_LOG_LINES
                    || characters.addAndGet(line.raw().length()) > QueryLimits.MAX_LOG_CHARACTERS) {
                throw new RefusedException(
                        ErrorCode.TOO_LARGE,
                        "That is over " + QueryLimits.MAX_LOG_LINES + " lines or "
                                + new ByteSize(QueryLimits.MAX_LOG_CHARACTERS)
                                + ". Ask for a shorter tail, or subscribe.");
            }
            lines.add(line);
        });
        return lines;
    }

    private Publisher<LogRecord> newLogs(Arguments given) {
        LogQuery query = given.logQuery(true);
        return relay.publish(
                sink -> handler.stream(new LogRequest.ParsedLogs(given.project(), given.services(), query), sink));
    }

    /** Word of events that were missed comes too, since any of them may have been of this type. */
    private Publisher<Event> events(Arguments given, Event.Type type) {
        EventQuery query = new EventQuery(
                given.anyProject(),
                given.services(),
                given.text("after")
                        .map(text -> Values.longInteger(text, 0, Long.MAX_VALUE))
                        .orElse(null),
                0,
                true);
        return relay.publish(sink -> handler.stream(
                new LogRequest.Events(query),
                sink.only(event -> event.type() == type || event.type() == Event.Type.EVENTS_MISSED)));
    }

    private record Arguments(DataFetchingEnvironment field) {
        Optional<String> text(String name) {
            return Optional.ofNullable(field.<Object>getArgument(name)).map(Object::toString);
        }

        boolean is(String name) {
            return Boolean.TRUE.equals(field.getArgument(name));
        }

        String project() {
            return requireNonNull(anyProject());
        }

        @Nullable
        String anyProject() {
            return text("project").map(ProjectName::check).orElse(null);
        }

        List<String> services() {
            return text("service").stream().toList();
        }

        ChangeMode mode() {
            return ChangeMode.waiting(is("wait"));
        }

        LogQuery logQuery(boolean follow) {
            return new LogQuery(
                    text("tail").map(LogQuery::parseTail).orElseGet(() -> defaultTail(follow)),
                    text("since")
                            .map(text -> LogQuery.parseSince(text, Instant.now(), ZoneOffset.UTC))
                            .orElse(Instant.EPOCH),
                    text("level").map(LogLevel::valueOf).orElse(null),
                    follow);
        }

        /** It never cuts what a filter asks for. A subscription asks for past lines only with {@code since}. */
        private long defaultTail(boolean follow) {
            if (text("since").isPresent()) {
                return LogQuery.ALL;
            }
            if (follow) {
                return 0;
            }
            return text("level").isPresent() ? LogQuery.ALL : DEFAULT_TAIL;
        }
    }
}
