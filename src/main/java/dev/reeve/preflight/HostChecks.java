package dev.reeve.preflight;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Listener;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.Port;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Values;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The checks that look at the machine as it is now. They change nothing, and bind no port. */
public final class HostChecks {
    private final ServiceSpec spec;
    private final List<Finding> findings = new ArrayList<>();

    private HostChecks(ServiceSpec spec) {
        this.spec = spec;
    }

    /** {@code portsMustBeFree} is false when their holder is known: a running replica of the service, or another service. */
    public static List<Finding> run(ServiceSpec spec, boolean portsMustBeFree) {
        HostChecks checks = new HostChecks(spec);
        checks.attempt(Finding.Check.ADDRESS, checks::addresses);
        if (portsMustBeFree && !spec.ports().isEmpty()) {
            checks.attempt(Finding.Check.PORTS, checks::ports);
        }
        checks.attempt(Finding.Check.FILES, checks::files);
        return checks.findings;
    }

    /** All that starting these services would meet, one after another. {@code trial} is changed; {@code running} are those that run already. */
    public static List<Finding> rehearse(Project project, Reservations trial, Set<String> running) {
        Set<Finding> findings = new LinkedHashSet<>();
        for (ServiceSpec spec : project.services()) {
            List<Finding> refused = List.of();
            for (int replica = 1; replica <= spec.policy().replicas() && refused.isEmpty(); replica++) {
                refused = trial.request(Claim.of(new InstanceId(project.name(), spec.name(), replica), spec));
            }
            findings.addAll(refused);
            findings.addAll(run(
                    spec,
                    !running.contains(spec.name())
                            && refused.stream().noneMatch(finding -> finding.check() == Finding.Check.PORTS)));
        }
        return List.copyOf(findings);
    }

    private interface Step {
        void run() throws IOException;
    }

    private void attempt(Finding.Check check, Step step) {
        try {
            step.run();
        } catch (IOException failure) {
            add(
                    check,
                    Finding.Weight.ERROR_THAT_MAY_PASS,
                    "cannot check its " + Values.name(check) + ": " + Errno.explain(failure));
        } catch (InvalidPathException | UncheckedIOException failure) {
            add(check, Finding.Weight.ERROR, "cannot check its " + Values.name(check) + ": " + failure.getMessage());
        }
    }

    private void addresses() throws IOException {
        String own = spec.bindIp();
        for (Port port : spec.ports()) {
            if (own != null && (port.hostIp() == null || !port.address().equals(InetAddress.ofLiteral(own)))) {
                add(
                        Finding.Check.ADDRESS,
                        Finding.Weight.ERROR,
                        "port " + port.describe() + " is not bound to its bind_ip; write it as "
                                + new Port(own, port.onHost(), port.target(), port.protocol()));
            }
        }
        for (String text : own != null
                ? List.of(own)
                : spec.ports().stream()
                        .map(Port::hostIp)
                        .filter(Objects::nonNull)
                        .distinct()
                        .toList()) {
            InetAddress address = InetAddress.ofLiteral(text);
            if (!address.isAnyLocalAddress()
                    && !address.isLoopbackAddress()
                    && NetworkInterface.getByInetAddress(address) == null) {
                add(
                        Finding.Check.ADDRESS,
                        Finding.Weight.ERROR_THAT_MAY_PASS,
                        "this machine has no address " + text
                                + "; add it to an interface, or use one that `ip address` shows");
            }
        }
    }

    private void ports() throws IOException {
        List<Listener> listeners = Listener.all();
        for (Port port : spec.ports()) {
            listeners.stream()
                    .filter(listener -> port.overlaps(listener.port()))
                    .findFirst()
                    .ifPresent(listener -> add(
                            Finding.Check.PORTS,
                            Finding.Weight.ERROR_THAT_MAY_PASS,
                            "port " + listener.port().describe() + " is in use by " + listener.holder()
                                    + "; stop that, or use another port"));
        }
    }

    private void files() throws IOException {
        ProcessSpec process = spec.process();
        Path folder = Path.of(process.workingDir());
        if (!Files.isDirectory(folder)) {
            add(
                    Finding.Check.FILES,
                    Finding.Weight.ERROR_THAT_MAY_PASS,
                    "its working_dir " + folder + " is not a folder; make it, or name another");
        } else if (process.command().program().isPresent()) {
            program(process.command().program().get(), folder, process.searchPath());
        }
    }

    private void program(String name, Path folder, String searchPath) throws IOException {
        Stream<Path> places = name.contains("/")
                ? Stream.of(folder)
                : Arrays.stream(searchPath.split(":", -1)).map(folder::resolve);
        List<Path> found = places.map(place -> place.resolve(name))
                .filter(Files::isRegularFile)
                .toList();
        Optional<Path> runnable = found.stream().filter(Files::isExecutable).findFirst();
        if (found.isEmpty()) {
            String where = name.contains("/")
                    ? "there is no file " + folder.resolve(name).normalize()
                    : Values.quote(name) + " is not in the service's PATH";
            add(
                    Finding.Check.FILES,
                    Finding.Weight.ERROR_THAT_MAY_PASS,
                    where + "; install it, or correct the command");
        } else if (runnable.isEmpty()) {
            add(
                    Finding.Check.FILES,
                    Finding.Weight.ERROR,
                    found.getFirst().normalize() + " is not executable; run chmod +x on it");
        } else if (Files.getPosixFilePermissions(runnable.get()).contains(PosixFilePermission.OTHERS_WRITE)) {
            add(
                    Finding.Check.FILES,
                    Finding.Weight.WARNING,
                    "any user can change " + runnable.get().normalize() + "; run chmod o-w on it");
        }
    }

    private void add(Finding.Check check, Finding.Weight weight, String message) {
        findings.add(new Finding(spec.name(), check, weight, message));
    }
}
