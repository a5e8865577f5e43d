package dev.reeve.manifest;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** Reports what is wrong between containers, though each is right by itself. */
final class ContainerConflicts {
    private ContainerConflicts() {}

    static void check(Map<String, ServiceSpec> specs, Set<String> selected, Map<String, YamlFields> services) {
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
            YamlFields service = requireNonNull(services.get(name));
            Networking networking = spec.requireContainer().networking();
            ServiceSpec owner = networking.sharedWith() == null ? null : specs.get(networking.sharedWith());
            if (owner != null
                    && (!owner.usesImage()
                            || owner.isMicrovm()
                            || owner.policy().replicas() != 1)) {
                service.refuse("network_mode", "Only the network of a container with one replica can be shared.");
            }
            String namesake = networking.name() == null ? null : taken.putIfAbsent(networking.name(), name);
            if (namesake != null) {
                service.refuse("container_name", namesake + " has this name too.");
            }
            for (Networking.Membership member : networking.memberships()) {
                String holder = member.address() == null
                        ? null
                        : taken.putIfAbsent(member.network().name() + " " + member.address(), name);
                if (holder != null) {
                    service.refuse("networks", holder + " has the address " + member.address() + " too.");
                }
            }
        });
    }
}
