package dev.reeve.agent.preflight;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.Finding;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.value.Port;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.driver.process.Sandbox;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.AppArmorChoice;
import dev.reeve.manifest.spec.ResourceLimits;
import dev.reeve.manifest.spec.RuntimeSpec;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.ServiceSpec;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Checks services against the current state of the machine. The checks change nothing. */
public record HostChecks(UserNamespace userNamespace, MicrovmHost microvmHost) {
    public Reservation reservationFor(InstanceId id, ServiceSpec spec) {
        return Reservation.of(id, spec, microvmHost);
    }

    public HostCapabilities capabilities() {
        return userNamespace.capabilities();
    }
    /**
     * Checks that the service's ports are free. It ignores those in {@code held}, whose holder is known not to
     * conflict.
     */
    public List<Finding> ports(ServiceSpec spec, List<Port> held) {
        List<Finding> found = new ArrayList<>();
        FindingCollector ports = new FindingCollector(spec.name(), Finding.Check.PORTS, found);
        ports.attempt(() -> new NetworkChecks(spec, ports).ports(held));
        return found;
    }

    public List<Finding> runWithoutPorts(ServiceSpec spec) {
        List<Finding> found = new ArrayList<>();
        FindingCollector address = new FindingCollector(spec.name(), Finding.Check.ADDRESS, found);
        address.attempt(new NetworkChecks(spec, address)::addresses);
        found.addAll(runWithoutNetwork(spec, false));
        return found;
    }

    /**
     * Warns about resource limits that cannot be enforced. Once the service runs, its status shows the same warning.
     */
    public List<Finding> limits(ServiceSpec spec) {
        List<Finding> found = new ArrayList<>();
        FindingCollector capacity = new FindingCollector(spec.name(), Finding.Check.CAPACITY, found);
        if (!spec.limits().equals(ResourceLimits.NONE)) {
            capacity.attempt(() -> Optional.of(capabilities().unenforced(spec.limits()))
                    .filter(why -> !why.isEmpty())
                    .ifPresent(capacity::warning));
        }
        return found;
    }

    /** Runs the checks for a one-off run, which need not bind its service's addresses and ports. */
    public List<Finding> runWithoutNetwork(ServiceSpec spec) {
        return runWithoutNetwork(spec, true);
    }

    private List<Finding> runWithoutNetwork(ServiceSpec spec, boolean oneOff) {
        List<Finding> found = new ArrayList<>();
        FindingCollector files = new FindingCollector(spec.name(), Finding.Check.FILES, found);
        if (spec.runtime() instanceof RuntimeSpec.FromImage runtime) {
            ContainerChecks checks = new ContainerChecks(runtime, userNamespace);
            checks.tools(new FindingCollector(spec.name(), Finding.Check.NAMESPACES, found));
            switch (runtime) {
                case RuntimeSpec.Microvm _ ->
                    microvmHost
                            .objection()
                            .ifPresent(new FindingCollector(spec.name(), Finding.Check.NAMESPACES, found)::error);
                case RuntimeSpec.Container _ -> {
                    FindingCollector profile = new FindingCollector(spec.name(), Finding.Check.NAMESPACES, found);
                    profile.attempt(() -> ContainerChecks.profile(AppArmorChoice.of(spec), profile));
                }
            }
            files.attempt(() -> checks.files(files));
        } else {
            files.attempt(new FileChecks(spec, capabilities(), files, oneOff)::run);
        }
        SandboxSpec sandbox = spec.sandbox();
        if (sandbox != null) {
            FindingCollector namespaces = new FindingCollector(spec.name(), Finding.Check.NAMESPACES, found);
            namespaces.attempt(() -> Sandbox.trial(capabilities(), sandbox).ifPresent(namespaces::error));
            if (CurrentProcess.uid() != 0
                    && !sandbox.keptCapabilities().isEmpty()
                    && !spec.has(SandboxSpec.Part.PRIVATE_NETWORK)) {
                namespaces.warning(
                        "its keep_capabilities give it no rights on the host, because the agent is not root");
            }
            if (sandbox.writable().contains("/dev/shm")
                    && capabilities().memoryDirectory().equals(Optional.of(Path.of("/dev/shm")))) {
                namespaces.warning("through /dev/shm it can read the secrets of other services of its user");
            }
        }
        if (!spec.provisions().secrets().isEmpty()) {
            secrets(
                    spec.usesImage() ? List.of() : spec.provisions().secrets(),
                    new FindingCollector(spec.name(), Finding.Check.SECRETS, found));
        }
        return found;
    }

    /** Checks that secrets can be delivered. {@code uses} has those whose owner is a user of the host. */
    private void secrets(List<SecretUse> uses, FindingCollector findings) {
        if (capabilities().memoryDirectory().isEmpty()) {
            findings.errorThatMayPass(
                    "there is no tmpfs for its secrets, which are never written to a disk; mount one at /dev/shm or "
                            + capabilities().home().run());
        }
        for (SecretUse use : uses) {
            if (CurrentProcess.uid() != 0
                    && (requireNonNullElse(use.uid(), CurrentProcess.uid()) != CurrentProcess.uid()
                            || requireNonNullElse(use.gid(), CurrentProcess.gid()) != CurrentProcess.gid())) {
                findings.error("only an agent that runs as root can give the secret " + use.name()
                        + " to another user or group; remove its uid and gid");
            }
        }
    }

    /** Returns the findings that starting the project's services in order would produce. It modifies {@code trial}. */
    public List<Finding> rehearse(Project project, Reservations trial) {
        Set<Finding> findings = new LinkedHashSet<>();
        List<Port> givenUp = trial.releaseReplaced(project);
        for (ServiceSpec spec : project.services()) {
            List<Finding> refused = List.of();
            for (int replica = 1; replica <= spec.policy().replicas() && refused.isEmpty(); replica++) {
                refused =
                        trial.request(reservationFor(new InstanceId(project.name(), spec.name(), replica), spec), spec);
            }
            findings.addAll(refused);
            if (refused.stream().noneMatch(finding -> finding.check() == Finding.Check.PORTS)) {
                findings.addAll(ports(spec, givenUp));
            }
            findings.addAll(runWithoutPorts(spec));
            findings.addAll(limits(spec));
            findings.addAll(trialBoots(spec));
        }
        return List.copyOf(findings);
    }

    /** Reports a trial boot that has failed before. A real start skips this check, because it repeats the trial. */
    private List<Finding> trialBoots(ServiceSpec spec) {
        List<Finding> found = new ArrayList<>();
        FindingCollector findings = new FindingCollector(spec.name(), Finding.Check.NAMESPACES, found);
        if (spec.isMicrovm()) {
            findings.attempt(() -> microvmHost.knownObjection().ifPresent(findings::error));
        }
        return found;
    }
}
