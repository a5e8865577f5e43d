package dev.reeve.agent.handler;

import static java.util.Objects.requireNonNull;

import dev.reeve.agent.preflight.HostChecks;
import dev.reeve.agent.preflight.Reservations;
import dev.reeve.api.Finding;
import dev.reeve.core.ownership.ManifestChange;
import dev.reeve.host.install.Installer;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.SecretSource;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** {@code check --host}: runs the pre-flight checks for a manifest against what this agent has reserved. */
public record PreflightOperation(ChangeExecutor changes, HostChecks checks, Installer installer) {
    List<Finding> run(Project project) throws IOException, InterruptedException {
        ManifestChange files = changes.dryRun(transaction ->
                transaction.compare(project.name(), project.outline(), new ManifestChange.Scope(true, false, true)));
        List<String> orphans =
                files.orphans().stream().map(ManifestChange.Orphan::service).toList();
        Project pinned = installer.pinKnown(project).keeping(orphans);
        Reservations reserved = changes.dryRun(
                transaction -> transaction.state().admission().reservations().copy());
        List<Finding> findings = new ArrayList<>(checks.rehearse(pinned, reserved));
        for (ServiceSpec spec : project.services()) {
            for (SecretUse use : spec.provisions().secrets()) {
                SecretSource source = requireNonNull(project.secrets().get(use.name()));
                changes.dryRun(transaction -> transaction.state().vault().objectionTo(source))
                        .ifPresent(why -> findings.add(
                                new Finding(spec.name(), Finding.Check.SECRETS, Finding.Severity.ERROR, why)));
            }
        }
        return findings;
    }
}
