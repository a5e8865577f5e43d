package dev.reeve.core.lifecycle;

import dev.reeve.manifest.spec.RestartPolicy;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.SupervisionPolicy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;

/** Names the changed keys that a service takes on without a restart. */
final class LiveChanges {
    private LiveChanges() {}

    static List<String> between(ServiceSpec old, ServiceSpec now) {
        List<String> keys = new ArrayList<>(policyChanges(old.policy(), now.policy()));
        if (!Objects.equals(old.limits().reservation(), now.limits().reservation())) {
            keys.add("mem_reservation");
        }
        return keys;
    }

    private static List<String> policyChanges(SupervisionPolicy old, SupervisionPolicy now) {
        Map<String, Function<SupervisionPolicy, Object>> keys = Map.of(
                "update_config",
                policy -> Optional.ofNullable(policy.update()),
                "scale (" + old.replicas() + " to " + now.replicas() + ")",
                SupervisionPolicy::replicas,
                "depends_on",
                SupervisionPolicy::dependsOn,
                "restart",
                policy -> policy.restart().with(RestartPolicy.Rerun.BOOT),
                "rerun",
                policy -> policy.restart().rerun(),
                "backoff",
                SupervisionPolicy::backoff,
                "start_timeout",
                policy -> List.of(policy.startTimeout(), policy.startTimeoutSet()),
                "autostart",
                SupervisionPolicy::autostart,
                "placement",
                SupervisionPolicy::placement);
        return keys.entrySet().stream()
                .filter(key -> !key.getValue().apply(old).equals(key.getValue().apply(now)))
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
    }
}
