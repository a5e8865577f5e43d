package dev.reeve.manifest;

import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Backoff;
import dev.reeve.manifest.spec.Dependency;
import dev.reeve.manifest.spec.RestartPolicy;
import dev.reeve.manifest.spec.SupervisionPolicy;
import dev.reeve.manifest.spec.UpdatePolicy;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** Reads the keys that the agent decides by. */
final class PolicyReader {
    static final int MAX_INSTANCES = 10_000;
    private static final int MAX_MULTIPLIER = 100;

    private PolicyReader() {}

    static SupervisionPolicy read(
            YamlFields service, YamlFields deploy, List<Dependency> dependencies, boolean job, Dialect dialect) {
        Optional<Duration> startTimeout = service.get("start_timeout", Durations::parsePositive);
        return new SupervisionPolicy(
                replicas(service, deploy),
                dependencies,
                service.get("restart", RestartPolicy::parse)
                        .orElse(dialect.restart(job))
                        .with(service.get("rerun", text -> Values.keyword(text, RestartPolicy.Rerun.class))
                                .orElse(dialect.rerun())),
                backoff(service.fields("backoff")),
                startTimeout.orElse(SupervisionPolicy.DEFAULT_START_TIMEOUT),
                startTimeout.isPresent(),
                service.get("autostart", Values::bool).orElse(true),
                job,
                deploy.field("update_config")
                        .map(field -> update(field.fields()))
                        .orElse(null),
                PlacementReader.read(service, deploy));
    }

    private static int replicas(YamlFields service, YamlFields deploy) {
        Optional<Integer> scale = service.get("scale", text -> Values.integer(text, 0, MAX_INSTANCES));
        Optional<Integer> replicas = deploy.get("replicas", text -> Values.integer(text, 0, MAX_INSTANCES));
        if (scale.isPresent() && replicas.isPresent() && !scale.equals(replicas)) {
            service.refuse("scale", "This differs from deploy.replicas. Keep one of the two.");
        }
        return scale.or(() -> replicas).orElse(1);
    }

    private static Backoff backoff(YamlFields fields) {
        Optional<Duration> initial = fields.get("initial", Durations::parse);
        Optional<Duration> max = fields.get("max", Durations::parse);
        if (initial.isPresent() && max.isPresent() && initial.get().compareTo(max.get()) > 0) {
            fields.refuse("max", "This is shorter than the initial wait.");
        }
        Backoff backoff = new Backoff(
                initial.orElse(Collections.min(List.of(Backoff.DEFAULT.initial(), max.orElse(Backoff.DEFAULT.max())))),
                max.orElse(Collections.max(List.of(Backoff.DEFAULT.max(), initial.orElse(Duration.ZERO)))),
                fields.get("multiplier", text -> Values.decimal(text, 1, MAX_MULTIPLIER))
                        .orElse(Backoff.DEFAULT.multiplier()),
                fields.get("reset_after", Durations::parse).orElse(Backoff.DEFAULT.resetAfter()));
        fields.rejectUnknown();
        return backoff;
    }

    private static UpdatePolicy update(YamlFields fields) {
        UpdatePolicy usual = UpdatePolicy.DEFAULT;
        UpdatePolicy policy = new UpdatePolicy(
                fields.get("parallelism", text -> Values.integer(text, 0, MAX_INSTANCES))
                        .orElse(usual.parallelism()),
                fields.get("monitor", Durations::parse).orElse(usual.monitor()),
                fields.get("delay", Durations::parse).orElse(usual.delay()),
                fields.get("failure_action", text -> Values.keyword(text, UpdatePolicy.OnFailure.class))
                        .orElse(usual.failureAction()));
        if (fields.get("order", text -> Values.keyword(text, List.of("stop-first", "start-first")))
                .equals(Optional.of("start-first"))) {
            fields.refuse(
                    "order", "Reeve never runs two copies of one replica. Use stop-first, with several replicas.");
        }
        if (fields.get("max_failure_ratio", text -> Values.decimal(text, 0, 1)).orElse(0.0) > 0) {
            fields.refuse(
                    "max_failure_ratio", "Reeve acts on the first failure. To go on, use failure_action: continue.");
        }
        fields.rejectUnknown();
        return policy;
    }
}
