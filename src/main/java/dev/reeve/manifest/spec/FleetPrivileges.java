package dev.reeve.manifest.spec;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.value.Ulimit;
import dev.reeve.base.value.Values;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Which of its host's privileges a node gives to the fleet's services.
 *
 * @param users the users that processes may run as, written as in a manifest
 * @param binds paths that containers may mount, with {@code :ro} after those that they may only read
 * @param capabilities allowed in addition to a container's defaults
 * @param privileged whether everything is allowed
 */
public record FleetPrivileges(
        List<String> users,
        List<String> binds,
        boolean hostNetwork,
        List<Capability> capabilities,
        boolean privileged) {
    public static final FleetPrivileges CLOSED =
            new FleetPrivileges(List.of("nobody"), List.of(), false, List.of(), false);

    private static final Set<Ulimit.Resource> PRIORITIES = Set.of(Ulimit.Resource.NICE, Ulimit.Resource.RTPRIO);

    /** Names a privilege that the service needs and lacks. A process without a user runs as {@code agentUser}. */
    public Optional<String> missingPrivilege(ServiceSpec spec, String agentUser) {
        if (privileged) {
            return Optional.empty();
        }
        Optional<String> lacking = switch (spec.runtime()) {
            case RuntimeSpec.HostProcess _ -> ofProcess(spec, agentUser);
            case RuntimeSpec.Container(ContainerSpec container) ->
                ofHostAccess(container).or(() -> ofKernelAccess(container.privileges()));
            // A guest's privileges apply only to its own kernel.
            case RuntimeSpec.Microvm(ContainerSpec container) -> ofHostAccess(container);
        };
        return lacking.or(() -> spec.process().ulimits().stream()
                        .filter(limit -> PRIORITIES.contains(limit.resource()) && !spec.isMicrovm())
                        .findFirst()
                        .map(limit -> "privileged, for the ulimit " + Values.name(limit.resource())))
                .map(missing -> "its agent.yaml lacks fleet.allow." + missing);
    }

    /** A separate check, since a container that an earlier build started without a profile may stay. */
    public Optional<String> missingProfilePrivilege(ServiceSpec spec) {
        return privileged
                        || !(spec.runtime() instanceof RuntimeSpec.Container)
                        || AppArmorChoice.of(spec) instanceof AppArmorChoice.Default
                ? Optional.empty()
                : Optional.of("its agent.yaml lacks fleet.allow.privileged, for another AppArmor profile");
    }

    private Optional<String> ofProcess(ServiceSpec spec, String agentUser) {
        String user = requireNonNullElse(spec.process().user(), agentUser);
        if (!users.contains(user)) {
            return Optional.of("users: [" + user + "]"
                    + (spec.process().user() == null ? ", and the service names no other user" : ""));
        }
        return added(spec.sandbox() == null ? List.of() : spec.sandbox().keptCapabilities(), List.of());
    }

    private Optional<String> ofHostAccess(ContainerSpec container) {
        for (Mount mount : container.mounts()) {
            if (mount instanceof Mount.Bind bind) {
                String entry = bind.source() + (bind.readOnly() ? ":ro" : "");
                if (!binds.contains(entry) && !binds.contains(bind.source())) {
                    return Optional.of("binds: [" + entry + "]");
                }
            }
        }
        if (container.networking().mode() == Networking.Mode.HOST && !hostNetwork) {
            return Optional.of("host_network");
        }
        Privileges asked = container.privileges();
        if (!asked.devices().isEmpty() || !asked.shared().isEmpty() || requireNonNullElse(asked.oomScore(), 0) < 0) {
            return Optional.of("privileged, for devices, the host's namespaces or a negative oom_score_adj");
        }
        return Optional.empty();
    }

    private Optional<String> ofKernelAccess(Privileges asked) {
        return asked.privileged() || !asked.seccomp()
                ? Optional.of("privileged")
                : added(asked.capabilities(), Capability.CONTAINER_DEFAULTS);
    }

    private Optional<String> added(List<Capability> asked, List<Capability> defaults) {
        List<Capability> missing = asked.stream()
                .filter(capability -> !defaults.contains(capability) && !capabilities.contains(capability))
                .toList();
        return missing.isEmpty() ? Optional.empty() : Optional.of("capabilities: " + missing);
    }
}
