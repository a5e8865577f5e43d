package dev.reeve.core.placement;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.FleetPrivileges;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.Map;
import java.util.Optional;

/**
 * What a node says that it can do.
 *
 * @param lacks by runtime, or {@link #OVERLAY}, why it cannot have that
 * @param user whom its agent runs as
 * @param memoryBytes what the fleet may allocate
 * @param overheadBytes counted on top of each instance's limit, as are {@code vmmBytes} and the page tables of a microVM's
 */
public record NodeOffer(
        String architecture,
        Map<String, String> lacks,
        FleetPrivileges allowance,
        String user,
        long memoryBytes,
        long overheadBytes,
        long vmmBytes) {
    public static final String OVERLAY = "overlay";
    public static final NodeOffer NOTHING = new NodeOffer("", Map.of(), FleetPrivileges.CLOSED, "", 0, 0, 0);

    public long cost(ServiceSpec spec) {
        return requireNonNull(spec.limits().memory()).bytes()
                + overheadBytes
                + (spec.isMicrovm() ? vmmBytes + spec.limits().pageTableBytes() : 0);
    }

    /** Whatever else it runs. */
    public Optional<String> objectionTo(ServiceSpec spec) {
        return Optional.ofNullable(lacks.get(spec.runtime().name()))
                .map(why -> "it cannot run a " + spec.runtime().name() + " (" + why + ")")
                .or(() -> objectionToKeeping(spec))
                .or(() -> allowance.objectionToProfile(spec));
    }

    /** For what already runs there, which stays even if an upgraded node would no longer start it. */
    public Optional<String> objectionToKeeping(ServiceSpec spec) {
        Platform platform = spec.findContainer()
                .map(container -> container.image().platform())
                .orElse(null);
        if (platform != null && !platform.architecture().equals(architecture)) {
            return Optional.of("its architecture is not " + platform.architecture());
        }
        if (spec.inNetworks() && lacks.containsKey(OVERLAY)) {
            return Optional.of("it has no overlay (" + lacks.get(OVERLAY) + ")");
        }
        return allowance.objectionTo(spec, user);
    }
}
