package dev.reeve.agent.handler;

import dev.reeve.agent.loop.AgentTransaction;
import dev.reeve.agent.preflight.HostChecks;
import dev.reeve.api.ChangeMode;
import dev.reeve.api.Finding;
import dev.reeve.api.request.ProjectRequest;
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
public record RestartCheck(ChangeExecutor changes, HostChecks checks) {
    void check(ProjectRequest.Restart request) throws InterruptedException {
        for (ServiceSpec spec : changes.dryRun(transaction -> stoppedBy(transaction, request))) {
            Optional<String> objection = objectionTo(spec, request.mode() != ChangeMode.DRY_RUN);
            if (objection.isPresent()) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        spec.name() + " could not start again: " + objection.get() + ". Nothing was restarted.");
            }
        }
    }

    private static List<ServiceSpec> stoppedBy(AgentTransaction transaction, ProjectRequest.Restart request) {
        Supervisor supervisor = transaction.state().supervisor();
        Plan plan = transaction.changeServices(request).plan();
        return plan.goals().stream()
                .map(Goal::spec)
                .filter(spec -> plan.steps().stream()
                        .anyMatch(step -> step.action() == Plan.Action.RESTART
                                && step.service().equals(spec.name())))
                .filter(spec -> IntStream.rangeClosed(1, spec.policy().replicas())
                        .anyMatch(replica -> supervisor
                                .running(new InstanceId(request.project(), spec.name(), replica))
                                .isPresent()))
                .toList();
    }

    /** Only a trial boot shows whether KVM works, and a dry run does not make one. */
    private Optional<String> objectionTo(ServiceSpec spec, boolean forReal) throws InterruptedException {
        Optional<String> known = checks.runWithoutNetwork(spec).stream()
                .filter(finding ->
                        finding.weight() == Finding.Severity.ERROR && finding.check() == Finding.Check.NAMESPACES)
                .map(Finding::message)
                .findFirst();
        if (known.isPresent() || !spec.isMicrovm()) {
            return known;
        }
        try {
            if (forReal) {
                checks.microvmHost().ready(false, DownloadListener.NONE);
            }
            return checks.microvmHost().knownObjection().map(Objection::toString);
        } catch (IOException refused) {
            return Optional.of(Errno.explain(refused));
        }
    }
}
