package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.BOOLEAN;
import static dev.reeve.manifest.schema.ValueType.DURATION;
import static dev.reeve.manifest.schema.ValueType.POSITIVE_DURATION;
import static dev.reeve.manifest.schema.ValueType.decimal;
import static dev.reeve.manifest.schema.ValueType.keyword;
import static dev.reeve.manifest.schema.ValueType.scalar;
import static dev.reeve.manifest.schema.ValueType.section;

import dev.reeve.manifest.Dialect;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.Backoff;
import dev.reeve.manifest.spec.Dependency;
import dev.reeve.manifest.spec.RestartPolicy;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.SupervisionPolicy;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** The keys that say when the agent starts and restarts a service. */
public final class PolicyKeys {
    private static final int MAX_MULTIPLIER = 100;
    private static final ValueType<RestartPolicy> RESTART_POLICY = scalar(
            SchemaNode.keywords(RestartPolicy.KEYWORDS)
                    .or(SchemaNode.pattern("^(on-failure:\\d+|false)$"))
                    .or(SchemaNode.of("const", false)),
            RestartPolicy::parse);

    private static final KeySet<Backoff> BACKOFF_KEYS = new KeySet<>("backoff");
    private static final Key<Duration> INITIAL = BACKOFF_KEYS
            .field("initial", DURATION, "The first delay. Default: 1s.")
            .prints(Backoff::initial);
    private static final Key<Duration> MAX = BACKOFF_KEYS
            .field("max", DURATION, "The longest delay. Default: 30s.")
            .prints(Backoff::max);
    private static final Key<Double> MULTIPLIER = BACKOFF_KEYS
            .field("multiplier", decimal(1, MAX_MULTIPLIER), "The factor by which each delay grows. Default: 2.")
            .prints(Backoff::multiplier);
    private static final Key<Duration> RESET_AFTER = BACKOFF_KEYS
            .field("reset_after", DURATION, "A run that lasts this long resets the delay. Default: 30s.")
            .prints(Backoff::resetAfter);

    static final KeySet<ServiceSpec> KEYS = new KeySet<>("service");
    private static final Key<RestartPolicy> RESTART = KEYS.key("restart", RESTART_POLICY)
            .doc(
                    "When the service is started again after it exits. Also accepts on-failure:N. Default: on-failure, or no in a Compose file.")
            .appliesLive(spec -> spec.policy().restart().with(RestartPolicy.Rerun.BOOT))
            .prints(spec -> spec.policy().restart());
    private static final Key<RestartPolicy.Rerun> RERUN = KEYS.key("rerun", keyword(RestartPolicy.Rerun.class))
            .doc(
                    "What runs the service again once it has ended: a boot, or each up. Default: boot, or up in a Compose file.")
            .appliesLive(spec -> spec.policy().restart().rerun())
            .prints(spec -> spec.policy().restart().afterSuccess()
                    ? null
                    : spec.policy().restart().rerun());
    private static final Key<Section> BACKOFF = KEYS.key("backoff", section(BACKOFF_KEYS))
            .doc("The delay before a restart.")
            .appliesLive(spec -> spec.policy().backoff())
            .prints(spec -> BACKOFF_KEYS.print(spec.policy().backoff()));
    private static final Key<Boolean> AUTOSTART = KEYS.key("autostart", BOOLEAN)
            .doc("Whether the service starts again after a reboot. Default: true.")
            .appliesLive(spec -> spec.policy().autostart())
            .prints(spec -> spec.policy().autostart());
    private static final Key<Duration> START_TIMEOUT = KEYS.key("start_timeout", POSITIVE_DURATION)
            .doc(
                    "How long the service may take to become ready. If this is set, a run that fails its health check for that long is restarted.")
            .appliesLive(
                    spec -> List.of(spec.policy().startTimeout(), spec.policy().startTimeoutSet()))
            .prints(spec -> spec.policy().startTimeoutSet() ? spec.readinessLimit() : null);

    private PolicyKeys() {}

    public static SupervisionPolicy read(Section service, List<Dependency> dependencies, boolean job, Dialect dialect) {
        Section deploy = service.value(DeployKeys.DEPLOY);
        DeployKeys.finish(deploy);
        Optional<Duration> startTimeout = service.get(START_TIMEOUT);
        return new SupervisionPolicy(
                DeployKeys.replicas(service),
                dependencies,
                service.get(RESTART)
                        .orElse(dialect.restart(job))
                        .with(service.get(RERUN).orElse(dialect.rerun())),
                backoff(service.value(BACKOFF)),
                startTimeout.orElse(SupervisionPolicy.DEFAULT_START_TIMEOUT),
                startTimeout.isPresent(),
                service.get(AUTOSTART).orElse(true),
                job,
                deploy.orNull(DeployKeys.UPDATE_CONFIG),
                DeployKeys.placement(service));
    }

    private static Backoff backoff(Section backoff) {
        Optional<Duration> initial = backoff.get(INITIAL);
        Optional<Duration> max = backoff.get(MAX);
        if (initial.isPresent() && max.isPresent() && initial.get().compareTo(max.get()) > 0) {
            backoff.refuse(MAX, "This is shorter than the initial delay.");
        }
        backoff.finish();
        return new Backoff(
                initial.orElse(Collections.min(List.of(Backoff.DEFAULT.initial(), max.orElse(Backoff.DEFAULT.max())))),
                max.orElse(Collections.max(List.of(Backoff.DEFAULT.max(), initial.orElse(Duration.ZERO)))),
                backoff.get(MULTIPLIER).orElse(Backoff.DEFAULT.multiplier()),
                backoff.get(RESET_AFTER).orElse(Backoff.DEFAULT.resetAfter()));
    }
}
