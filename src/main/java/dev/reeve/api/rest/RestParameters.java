package dev.reeve.api.rest;

import dev.reeve.api.logs.LogLevel;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.base.value.Signal;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.ProjectName;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** The parameters in the REST table. */
public final class RestParameters {
    public static final RestParameter<List<String>> SERVICES = RestParameter.list("service", "Only these services.");
    public static final RestParameter<Boolean> WAIT =
            RestParameter.flag("wait", true, "Respond only when every instance is ready or has failed.");

    static final RestParameter<String> PROJECT =
            RestParameter.path("project", ProjectName::check).with("pattern", "^[a-z0-9][a-z0-9_-]{0,62}$");
    static final RestParameter<String> SECRET = RestParameter.path("secret", name -> name);
    static final RestParameter<String> ROUTE = RestParameter.path("route", name -> name);
    static final RestParameter<String> GRANT = RestParameter.header("Reeve-Grant", "The grant to use.");
    static final RestParameter<Optional<String>> ONLY_PROJECT =
            RestParameter.optional("project", ProjectName::check, "Only this project.");
    static final RestParameter<Optional<String>> ROUTE_PROJECT = RestParameter.optional(
            "project", ProjectName::check, "Needed if several projects have a route of this name.");
    static final RestParameter<Boolean> FORCE =
            RestParameter.flag("force", false, "Stop services even while their dependents run.");
    static final RestParameter<Boolean> VOLUMES = RestParameter.flag(
            "volumes",
            false,
            "Also delete its logs, data directories and volumes. Refused for a project of the node's fleet.");
    static final RestParameter<Boolean> QUICK = RestParameter.flag("quick", false, "Do not boot a microVM.");
    static final RestParameter<Boolean> FOLLOW = RestParameter.flag("follow", false, "Keep sending new items.");
    static final RestParameter<Optional<Signal>> SIGNAL = RestParameter.optional(
                    "signal", Signal::parse, "A name or a number.")
            .with("default", "SIGKILL");
    static final RestParameter<Optional<Long>> TAIL = RestParameter.optional(
            "tail",
            LogQuery::parseTail,
            "How many past items, or all. The default is 1000, or all with since or level.");
    static final RestParameter<Optional<Instant>> SINCE = RestParameter.optional(
            "since",
            text -> LogQuery.parseSince(text, Instant.now(), ZoneOffset.UTC),
            "A duration before now, an ISO 8601 time (UTC if it has no offset), or seconds since the epoch.");
    static final RestParameter<Optional<LogLevel>> LEVEL = RestParameter.optional(
                    "level", LogQuery::parseLevel, "This level and above; unknown selects only itself.")
            .with("enum", Arrays.stream(LogLevel.values()).map(Values::name).toList());
    static final RestParameter<Optional<Long>> AFTER = RestParameter.optional(
                    "after",
                    text -> Values.longInteger(text, 0, Long.MAX_VALUE),
                    "Every event after this cursor. It overrides tail.")
            .with("type", "integer")
            .with("minimum", 0);

    private RestParameters() {}
}
