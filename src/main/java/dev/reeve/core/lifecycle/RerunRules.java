package dev.reeve.core.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Decides which jobs and one-shots an {@code up} runs again, though they have not changed. */
final class RerunRules {
    private final Set<String> named;
    private final Set<String> replaced;

    /** {@code named} are the services that the command is about, and {@code replaced} those that it gives a new version. */
    RerunRules(Set<String> named, Set<String> replaced) {
        this.named = named;
        this.replaced = new HashSet<>(replaced);
    }

    /** Why a service is to run again; empty if it is not. Ask for its dependencies first. */
    Optional<String> reason(ServiceSpec spec, List<InstanceView> views) {
        boolean atRest = views.stream().noneMatch(view -> view.state().isActive())
                && views.stream().anyMatch(view -> view.state() == InstanceState.COMPLETED);
        boolean hasBegun = spec.policy().job()
                ? views.stream().anyMatch(view -> view.state() != InstanceState.WAITING)
                : atRest && !spec.servesOthers();
        Optional<String> cause =
                spec.dependencyNames().stream().filter(replaced::contains).findFirst();
        if (hasBegun && cause.isPresent()) {
            replaced.add(spec.name()); // what it made is made anew, so the jobs that build on that follow
            return Optional.of("runs again after " + cause.get());
        }
        return atRest && named.contains(spec.name()) && spec.policy().restart().rerunsAtUp()
                ? Optional.of("runs at each up")
                : Optional.empty();
    }

    /** Whether one cannot start while the other runs, because a microVM shares no volume that either writes to. */
    static boolean contendForVolume(ServiceSpec one, ServiceSpec other) {
        boolean bothMicrovms = one.isMicrovm() && other.isMicrovm();
        return (one.isMicrovm() || other.isMicrovm())
                && volumes(one)
                        .anyMatch(own -> volumes(other)
                                .anyMatch(theirs -> nameOf(own).equals(nameOf(theirs))
                                        && !(bothMicrovms && own.readOnly() && theirs.readOnly())));
    }

    private static Stream<Mount.Volume> volumes(ServiceSpec spec) {
        return FleetSpecs.volumeMounts(spec).filter(volume -> volume.source() != null);
    }

    private static String nameOf(Mount.Volume volume) {
        return requireNonNull(volume.source()).name();
    }
}
