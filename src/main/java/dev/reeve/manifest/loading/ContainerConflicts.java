package dev.reeve.manifest.loading;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.keys.NetworkingKeys;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.RuntimeSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** Reports conflicts between containers that are each valid by themselves. */
final class ContainerConflicts {
    private ContainerConflicts() {}

    static void check(Map<String, ServiceSpec> specs, Set<String> selected, Map<String, Section> services) {
        MicrovmRules.checkSharing(
                specs.values().stream()
                        .filter(spec -> selected.contains(spec.name()))
                        .toList(),
                services);
        Map<String, String> taken = new HashMap<>();
        specs.forEach((name, spec) -> {
            if (!spec.usesImage() || !selected.contains(name)) {
                return;
            }
            Section service = requireNonNull(services.get(name));
            Networking networking = spec.requireContainer().networking();
            ServiceSpec owner = networking.sharedWith() == null ? null : specs.get(networking.sharedWith());
            if (owner != null
                    && (!(owner.runtime() instanceof RuntimeSpec.Container)
                            || owner.policy().replicas() != 1)) {
                service.refuse(
                        NetworkingKeys.NETWORK_MODE, "Only the network of a container with one replica can be shared.");
            }
            String other = networking.name() == null ? null : taken.putIfAbsent(networking.name(), name);
            if (other != null) {
                service.refuse(NetworkingKeys.CONTAINER_NAME, other + " has this name too.");
            }
            for (Networking.Membership member : networking.memberships()) {
                String holder = member.address() == null
                        ? null
                        : taken.putIfAbsent(member.network().name() + " " + member.address(), name);
                if (holder != null) {
                    service.refuse(NetworkingKeys.NETWORKS, holder + " has the address " + member.address() + " too.");
                }
            }
        });
    }
}
