package dev.reeve.core.planning;

import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Decides which jobs and one-shots an {@code up} runs again, though they have not changed.
 *
 * @param named the services that the command covers
 * @param replaced the services that get a new revision; each rerun is added
 */
record RerunRules(Set<String> named, Set<String> replaced) {

    /** Returns the reason to run a service again, if there is one. Call this for its dependencies first. */
    Optional<String> reason(ServiceSpec spec, List<InstanceView> views) {
        boolean atRest = views.stream().noneMatch(view -> view.state().isActive())
                && views.stream().anyMatch(view -> view.state() == InstanceState.COMPLETED);
        boolean hasBegun = spec.policy().job()
                ? views.stream().anyMatch(view -> view.state() != InstanceState.WAITING)
                : atRest && !spec.servesOthers();
        Optional<String> cause =
                spec.dependencyNames().stream().filter(replaced::contains).findFirst();
        if (hasBegun && cause.isPresent()) {
            replaced.add(spec.name()); // its output changes, so the jobs that depend on it run again too
            return Optional.of("runs again after " + cause.get());
        }
        boolean eachUp = named.contains(spec.name()) && spec.policy().restart().rerunsAtUp();
        return atRest && eachUp ? Optional.of("runs at each up") : Optional.empty();
    }

    /** Returns true if the two cannot run together. A microVM shares a volume only read-only, with other microVMs. */
    static boolean contendForVolume(ServiceSpec one, ServiceSpec other) {
        boolean bothMicrovms = one.isMicrovm() && other.isMicrovm();
        return (one.isMicrovm() || other.isMicrovm())
                && FleetSpecs.volumeMounts(one)
                        .anyMatch(own -> FleetSpecs.volumeMounts(other)
                                .anyMatch(theirs -> isSameVolume(own, theirs)
                                        && !(bothMicrovms && own.readOnly() && theirs.readOnly())));
    }

    private static boolean isSameVolume(Mount.Volume one, Mount.Volume other) {
        return one.source() != null
                && other.source() != null
                && one.source().name().equals(other.source().name());
    }
}
