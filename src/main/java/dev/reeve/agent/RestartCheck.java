package dev.reeve.agent;

import dev.reeve.api.Finding;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.Objection;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.Errno;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.Supervisor;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Refuses to restart a running service whose runtime this machine no longer starts, as after an upgrade. */
record RestartCheck(Parts parts, String project) {
    void check(List<String> services, boolean forReal) throws InterruptedException {
        for (ServiceSpec spec : parts.loop().ask((core, _) -> stoppedBy(core.supervisor(), services))) {
            Optional<String> objection = objectionTo(spec, forReal);
            if (objection.isPresent()) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        spec.name() + " could not start again: " + objection.get() + ". Nothing was restarted.");
            }
        }
    }

    private List<ServiceSpec> stoppedBy(Supervisor supervisor, List<String> services) {
        Plan plan = ChangeExecutor.existing(supervisor, project).restart(services);
        return plan.goals().stream()
                .map(Goal::spec)
                .filter(spec -> plan.steps().stream()
                        .anyMatch(step -> step.action() == Plan.Action.RESTART
                                && step.service().equals(spec.name())))
                .filter(spec -> IntStream.rangeClosed(1, spec.policy().replicas())
                        .anyMatch(replica -> supervisor
                                .running(new InstanceId(project, spec.name(), replica))
                                .isPresent()))
                .toList();
    }

    /** Only a trial boot tells whether KVM works, and a dry run makes none. */
    private Optional<String> objectionTo(ServiceSpec spec, boolean forReal) throws InterruptedException {
        Optional<String> known = parts.checks().runWithoutNetwork(spec).stream()
                .filter(finding ->
                        finding.weight() == Finding.Weight.ERROR && finding.check() == Finding.Check.NAMESPACES)
                .map(Finding::message)
                .findFirst();
        if (known.isPresent() || !spec.isMicrovm()) {
            return known;
        }
        try {
            if (forReal) {
                parts.checks().microvmHost().ready(false, DownloadListener.NONE);
            }
            return parts.checks().microvmHost().knownObjection().map(Objection::toString);
        } catch (IOException refused) {
            return Optional.of(Errno.explain(refused));
        }
    }
}
