package dev.reeve.agent.handler;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.reeve.agent.loop.EventLoop;
import dev.reeve.agent.preflight.HostChecks;
import dev.reeve.api.Finding;
import dev.reeve.api.Progress;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.Probe;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;
import java.util.Set;

/** Checks a plan before it stops anything that runs. */
public record PlanValidator(EventLoop loop, HostChecks checks) {
    /**
     * Refuses to replace a running service with a version that cannot start. Missing files are allowed, since a job may
     * create them.
     */
    void check(Project project, Plan plan, boolean forReal, Progress progress) throws InterruptedException {
        checkReservations(project, plan);
        Set<String> replaced = plan.steps().stream()
                .filter(step -> step.action() == Plan.Action.RESTART || step.action() == Plan.Action.RECREATE)
                .map(Plan.Step::service)
                .collect(toSet());
        if (replaced.isEmpty()) {
            return;
        }
        List<Finding> errors = checks
                .rehearse(
                        project.with(project.services().stream()
                                .filter(spec -> replaced.contains(spec.name()))
                                .toList()),
                        loop.call((state, _) -> state.admission().reservations().copy()))
                .stream()
                .filter(finding -> finding.weight() == Finding.Severity.ERROR && finding.check() != Finding.Check.FILES)
                .toList();
        if (!errors.isEmpty()) {
            if (forReal) {
                loop.submit((state, _) -> state.admission().recordRefusal(project.name(), errors));
            }
            throw new RefusedException(
                    ErrorCode.CONFLICT,
                    errors.stream()
                                    .map(error ->
                                            error.service() + " could not start as changed: " + error.message() + ". ")
                                    .collect(joining())
                            + "Nothing was changed.");
        }
        plan.goals().stream()
                .filter(goal -> goal.rollout() != null && sharesItsProbe(goal.spec()))
                .forEach(
                        goal -> progress.note(
                                goal.spec().name(),
                                "any replica may answer its health check, so that cannot hold the update back; a `test` probe can"));
    }

    /** A service that keeps running takes on a new reservation at once, so that must fit now. */
    private void checkReservations(Project project, Plan plan) throws InterruptedException {
        Set<String> updated = plan.steps().stream()
                .filter(step -> step.action() == Plan.Action.UPDATE)
                .map(Plan.Step::service)
                .collect(toSet());
        if (updated.isEmpty()) {
            return;
        }
        List<Finding> shortages = loop.call((state, _) -> state.admission()
                .rehearseResize(
                        project.name(),
                        project.services().stream()
                                .filter(spec -> updated.contains(spec.name()))
                                .toList(),
                        state.supervisor()));
        if (!shortages.isEmpty()) {
            Finding first = shortages.getFirst();
            throw new RefusedException(
                    ErrorCode.CONFLICT,
                    first.service() + " could not be changed: " + first.message() + ". Nothing was changed.");
        }
    }

    private static boolean sharesItsProbe(ServiceSpec spec) {
        return spec.policy().replicas() > 1
                && spec.healthCheck() != null
                && !(spec.healthCheck().probe() instanceof Probe.Run)
                && spec.inHostNetwork();
    }
}
