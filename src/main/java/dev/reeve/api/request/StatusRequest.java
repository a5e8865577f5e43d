package dev.reeve.api.request;

import dev.reeve.api.CallerScope;
import dev.reeve.api.ProjectInfo;
import dev.reeve.api.ServiceDependencies;
import dev.reeve.api.StatusReport;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Queries about projects and their services. A null project means all projects. */
public sealed interface StatusRequest<R> extends Request<R> {
    @Operation(right = Right.READ, tag = "Rights")
    record Scope() implements StatusRequest<CallerScope> {}

    @Operation(right = Right.READ, tag = "Projects")
    record ListProjects() implements StatusRequest<List<ProjectInfo>> {}

    @Operation(right = Right.READ, tag = "Statuses")
    record Status(@Nullable String project) implements StatusRequest<StatusReport> {}

    @Operation(right = Right.READ, tag = "Graph")
    record Dependencies(@Nullable String project) implements StatusRequest<List<ServiceDependencies>> {}

    /** Returns each image that a fleet has resolved for a project, as {@code NAME@DIGEST}. */
    @Operation(right = Right.READ, tag = "Resolutions")
    record Resolutions(String project) implements StatusRequest<List<String>> {}

    /** Returns Prometheus's text format. */
    @Operation(right = Right.READ, tag = "Metrics")
    record Metrics() implements StatusRequest<String> {}
}
