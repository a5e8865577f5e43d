package dev.reeve.manifest.spec;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that is needed to run a service, with no file left to read.
 *
 * @param bindIp the one address that it may listen on
 * @param declared the canonical form of each key that the user wrote and that a running process cannot take on. It alone
 *     decides whether a service must restart, so a new default or key restarts nothing.
 */
public record ServiceSpec(
        String name,
        ProcessSpec process,
        Limits limits,
        @Nullable String bindIp,
        List<Port> ports,
        @Nullable HealthCheck healthCheck,
        Policy policy,
        Map<String, String> declared) {

    public ServiceSpec {
        limits = requireNonNullElse(limits, Limits.NONE); // a stored spec need not have them
    }

    /** The declared keys in which the two differ, in order. */
    public List<String> changesSince(ServiceSpec earlier) {
        return Stream.concat(declared.keySet().stream(), earlier.declared.keySet().stream())
                .filter(key -> !Objects.equals(declared.get(key), earlier.declared.get(key)))
                .distinct()
                .sorted()
                .toList();
    }

    /** How long after its launch the service may take to get ready. */
    public Duration readinessLimit() {
        if (healthCheck != null && healthCheck.startAllowance().compareTo(policy.startTimeout()) > 0) {
            return healthCheck.startAllowance();
        }
        return policy.startTimeout();
    }

    /** Whether it is of use only while it runs, so that even a clean exit leaves its dependents without it. */
    public boolean servesOthers() {
        return !policy.job() && (healthCheck != null || !ports.isEmpty());
    }

    public ServiceSpec inheriting(Map<String, String> variables) {
        return new ServiceSpec(
                name, process.inheriting(variables), limits, bindIp, ports, healthCheck, policy, declared);
    }

    public List<String> dependencyNames() {
        return policy.dependsOn().stream().map(Dependency::service).toList();
    }
}
