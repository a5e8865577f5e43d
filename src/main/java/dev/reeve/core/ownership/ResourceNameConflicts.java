package dev.reeve.core.ownership;

import static java.util.stream.Collectors.toSet;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.VolumeNames;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Prevents two projects from sharing a volume or network by accident. A default name joins the project's name and a key
 * with '_', so project {@code a_b} with key {@code c} collides with project {@code a} with key {@code b_c}. Sharing
 * through {@code name} or {@code external} is allowed, and so is any name that the project already uses.
 */
public final class ResourceNameConflicts {
    private enum Kind {
        VOLUME,
        ANONYMOUS_VOLUME,
        NETWORK
    }

    /** {@code isDefault} is false for a name that the manifest gives. */
    private record Name(Kind kind, String text, boolean isDefault) {}

    private final String project;
    private final Map<Name, String> users = new LinkedHashMap<>();
    private final Map<Name, String> creators = new HashMap<>();

    /**
     * Collects the names that the specs use. {@code creatorOf} returns the project that created an existing volume, and
     * is called only here.
     */
    public ResourceNameConflicts(
            String project, List<ServiceSpec> specs, Function<String, Optional<String>> creatorOf) {
        this.project = project;
        specs.forEach(spec -> namesOf(project, spec).forEach(name -> users.putIfAbsent(name, spec.name())));
        users.keySet().stream()
                .filter(name -> name.kind() != Kind.NETWORK)
                .forEach(name -> creatorOf.apply(name.text()).ifPresent(creator -> creators.put(name, creator)));
    }

    /** Throws on a conflict. {@code isForeign} matches volumes that only an {@code external} declaration may use. */
    public void refuse(Collection<String> projects, Function<String, List<Goal>> goalsOf, Predicate<String> isForeign) {
        if (users.isEmpty()) {
            return;
        }
        Map<Name, String> holders = new HashMap<>(creators);
        for (String other : projects) {
            if (other.startsWith(project + "_") || project.startsWith(other + "_")) {
                namesOf(goalsOf.apply(other)).forEach(name -> holders.putIfAbsent(name, other));
            }
        }
        Set<Name> inUse = namesOf(goalsOf.apply(project));
        users.forEach((name, service) -> {
            if (inUse.contains(name)) {
                return;
            }
            String holder = holders.getOrDefault(name, project);
            if (name.isDefault() && !holder.equals(project) && name.text().startsWith(holder + "_")) {
                throw conflict(name, service, "project " + holder);
            }
            if (name.kind() == Kind.VOLUME && !project.equals(creators.get(name)) && isForeign.test(name.text())) {
                throw conflict(name, service, "this node's fleet");
            }
        });
    }

    private static RefusedException conflict(Name name, String service, String holder) {
        String what = switch (name.kind()) {
            case VOLUME -> "the volume " + name.text();
            case ANONYMOUS_VOLUME -> "anonymous volumes";
            case NETWORK -> "the network " + name.text();
        };
        String remedy = name.kind() == Kind.ANONYMOUS_VOLUME
                ? "Rename the service or the project."
                : "Give this one another key or 'name:', or declare it as external to share it.";
        String reason =
                service + " would share " + what + " with " + holder + ", because both resolve to the same name. ";
        return new RefusedException(ErrorCode.CONFLICT, reason + remedy + " Nothing was changed.");
    }

    private static Set<Name> namesOf(List<Goal> goals) {
        return goals.stream()
                .flatMap(goal -> goal.specs().flatMap(spec -> namesOf(goal.project(), spec).stream()))
                .collect(toSet());
    }

    private static List<Name> namesOf(String project, ServiceSpec spec) {

        List<Name> names = new ArrayList<>();
        if (!spec.usesImage()) {
            return names;
        }
        ContainerSpec container = spec.requireContainer();
        for (Mount.Named volume : FleetSpecs.volumes(spec)) {
            if (!volume.external()) {
                names.add(new Name(Kind.VOLUME, volume.name(), volume.name().equals(project + "_" + volume.key())));
            }
        }
        // Checking the first replica is enough. Until the image is known, only the prefix of the names is.
        InstanceId first = new InstanceId(project, spec.name(), 1);
        (container.pin() == null
                        ? List.of(VolumeNames.anonymousPrefix(first))
                        : VolumeNames.matching(first, container, volume -> volume.source() == null))
                .forEach(name -> names.add(new Name(Kind.ANONYMOUS_VOLUME, name, true)));
        for (Networking.Membership membership : container.networking().memberships()) {
            NetworkSpec network = membership.network();
            if (!network.external()) {
                names.add(new Name(Kind.NETWORK, network.name(), network.name().startsWith(project + "_")));
            }
        }
        return names;
    }
}
