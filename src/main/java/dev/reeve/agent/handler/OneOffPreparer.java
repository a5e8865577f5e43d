package dev.reeve.agent.handler;

import static java.util.Objects.requireNonNull;

import dev.reeve.agent.fetch.ImageResolver;
import dev.reeve.agent.fetch.ProjectInstaller;
import dev.reeve.agent.loop.AgentVault;
import dev.reeve.agent.loop.LoopRef;
import dev.reeve.agent.preflight.HostChecks;
import dev.reeve.api.Finding;
import dev.reeve.api.ImageOptions;
import dev.reeve.api.Invocation;
import dev.reeve.api.Progress;
import dev.reeve.api.request.SessionRequest;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.driver.OneOffRun;
import dev.reeve.host.image.ImageSession;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.SecretSource;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Prepares the one-off copy of a service that {@code run} starts. */
public record OneOffPreparer(
        OwnershipCheck.Factory owners,
        ProjectInstaller installs,
        ImageResolver resolver,
        LoopRef<AgentVault> vault,
        HostChecks checks) {
    /** Fetches the service's program or image, and reads its secrets. */
    OneOffRun prepare(SessionRequest.GrantRun request, Progress progress) throws IOException, InterruptedException {
        Project whole = request.manifest();
        OwnershipCheck ownership = owners.admit(whole, false, progress);
        Project project = whole.with(whole.services().stream()
                .filter(spec -> spec.name().equals(request.service()))
                .toList());
        project = installs.forCaller(request.environment()).pin(project, false, progress);
        try (ImageSession session = resolver.begin(ImageOptions.defaults(request.environment()))) {
            project = resolver.pin(project, session, false, progress);
        }
        ownership.claimForOneOff(project);
        ServiceSpec spec = project.services().getFirst();
        Map<String, SecretValue> secrets = new HashMap<>();
        for (SecretUse use : spec.provisions().secrets()) {
            SecretSource source = requireNonNull(project.secrets().get(use.name()));
            secrets.put(use.source(), vault.call(values -> values.valueOf(source)));
        }
        return new OneOffRun(new InstanceId(project.name(), request.service(), 1), spec, secrets, request.sharesData());
    }

    /** Runs the pre-flight checks. It reports their warnings, and refuses on an error. */
    void check(OneOffRun copy, Invocation invocation, Progress progress) {
        String service = copy.id().name();
        ServiceSpec spec =
                invocation.command().isEmpty() ? copy.spec() : copy.spec().withCommand(invocation.command());
        List<Finding> findings = new ArrayList<>(checks.runWithoutNetwork(spec));
        findings.addAll(checks.limits(spec));
        findings.stream()
                .filter(finding -> !finding.rejects())
                .forEach(finding -> progress.note(service, finding.describe()));
        Finding.refusal(findings).ifPresent(refusal -> {
            throw new RefusedException(ErrorCode.CONFLICT, service + " could not start: " + refusal.reason());
        });
    }
}
