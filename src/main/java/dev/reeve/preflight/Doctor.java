package dev.reeve.preflight;

import static dev.reeve.preflight.Diagnosis.missing;
import static dev.reeve.preflight.Diagnosis.ok;
import static java.util.Objects.requireNonNull;

import dev.reeve.linux.Errno;
import dev.reeve.linux.Mounts;
import dev.reeve.linux.Self;
import dev.reeve.linux.Systemd;
import dev.reeve.manifest.spec.ByteSize;
import dev.reeve.manifest.spec.Durations;
import dev.reeve.manifest.spec.Limits;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SandboxSpec.Part;
import dev.reeve.manifest.spec.Values;
import dev.reeve.realm.Realm;
import dev.reeve.routing.RoutingNeeds;
import dev.reeve.runtime.shim.Facilities;
import dev.reeve.vm.Machines;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Tries out each thing that Reeve can use of a machine. */
public final class Doctor {
    private static final long LOW_DISK_BYTES = 256L << 20;
    private static final String DELEGATION = "Run the agent as root, or under a systemd that delegates the controller: "
            + "`systemctl edit user@.service`, with Delegate=cpu memory pids.";

    private interface Trial {
        Diagnosis run(String name) throws IOException, InterruptedException;
    }

    private final Facilities facilities;
    private final List<Diagnosis> found = new ArrayList<>();

    private Doctor(Facilities facilities) {
        this.facilities = facilities;
    }

    /** With {@code quick}, it boots no microVM, and so fetches no kernel. */
    public static List<Diagnosis> examine(HostChecks checks, boolean quick) throws InterruptedException {
        Realm realm = checks.realm();
        Facilities facilities = realm.facilities();
        Doctor doctor = new Doctor(facilities);
        doctor.attempt("kernel", Doctor::kernel);
        doctor.attempt("state", name -> folder(name, facilities.home().state()));
        doctor.attempt("logs", name -> folder(name, facilities.home().log()));
        doctor.attempt("logout", Doctor::logout);
        doctor.attempt("cgroups", doctor::cgroups);
        doctor.attempt("mem_limit", name -> doctor.limit(name, new Limits(new ByteSize(1L << 30), null, null, null)));
        doctor.attempt("cpus", name -> doctor.limit(name, new Limits(null, 1024, 1.0, null)));
        doctor.attempt("pids_limit", name -> doctor.limit(name, new Limits(null, null, null, 1)));
        for (Part part : Part.values()) {
            doctor.attempt("sandbox." + Values.name(part), name -> doctor.sandbox(name, part));
        }
        doctor.attempt("secrets", doctor::secrets);
        doctor.attempt("installs", doctor::installs);
        doctor.attempt("terminals", Doctor::terminals);
        ContainerTrials trials = new ContainerTrials(realm);
        doctor.attempt(
                "containers",
                name -> trials.containers(name, nearest(facilities.home().state())));
        doctor.attempt("containers.apparmor", trials::apparmor);
        doctor.attempt("containers.users", trials::users);
        doctor.attempt("containers.init", trials::init);
        doctor.attempt("containers.networks", trials::networks);
        doctor.attempt("containers.forwarding", trials::forwarding);
        doctor.attempt("containers.build", trials::builds);
        doctor.attempt("routes", name -> routes(name, new RoutingNeeds(realm)));
        doctor.attempt("microvms", name -> microvms(name, checks.machines(), quick));
        return doctor.found;
    }

    private void attempt(String name, Trial trial) throws InterruptedException {
        try {
            found.add(trial.run(name));
        } catch (IOException failure) {
            found.add(missing(name, "cannot tell: " + Errno.explain(failure), "Mend that, and run this again."));
        }
    }

    private static Diagnosis microvms(String name, Machines machines, boolean quick)
            throws IOException, InterruptedException {
        if (quick || machines.objection().isPresent()) {
            return Diagnosis.of(name, machines.knownObjection(), "a VMM is there; none was booted");
        }
        try {
            Machines.Proof proof = machines.prove();
            String detail = proof.ready().hypervisor().kind().describe() + " booted Linux " + proof.kernelRelease()
                    + " in " + Durations.roughly(proof.took());
            String fallback = proof.ready().fallback();
            return ok(name, fallback == null ? detail : detail + ", as agent.yaml accepts, because " + fallback);
        } catch (IOException failure) {
            return Diagnosis.of(
                    name,
                    Optional.of(Errno.explain(failure)
                            + (Errno.explain(failure).contains("; ") ? "" : "; see microvm in agent.yaml")),
                    "");
        }
    }

    private static Diagnosis routes(String name, RoutingNeeds needs) throws IOException, InterruptedException {
        Optional<String> objection = needs.objection();
        return Diagnosis.of(
                name,
                objection.isPresent() ? objection : needs.cautions().stream().findFirst(),
                "gateways use " + needs.usualHelper().program());
    }

    private static Diagnosis kernel(String name) {
        Matcher version = Pattern.compile("(\\d{1,4})\\.(\\d{1,4})").matcher(Self.kernelRelease());
        String detail = "Linux " + Self.kernelRelease() + " on " + Self.architecture();
        return version.lookingAt()
                        && Integer.parseInt(version.group(1)) * 1000 + Integer.parseInt(version.group(2)) < 5012
                ? missing(name, detail, "Sandboxes and containers need Linux 5.12 or later.")
                : ok(name, detail);
    }

    private static Diagnosis folder(String name, Path folder) throws IOException {
        Path existing = nearest(folder);
        if (!Files.isDirectory(existing) || !Files.isWritable(existing)) {
            return new Diagnosis(
                    name,
                    Diagnosis.Verdict.BROKEN,
                    existing + " is not a folder that this user can write to",
                    "Run reeve as its owner, or set REEVE_HOME to a folder of your own.");
        }
        long free = existing.toFile().getUsableSpace();
        String detail = folder + ", with " + new ByteSize(free).roughly() + " free";
        return free < LOW_DISK_BYTES
                ? new Diagnosis(
                        name,
                        free == 0 ? Diagnosis.Verdict.BROKEN : Diagnosis.Verdict.MISSING,
                        detail,
                        "Make room on that disk.")
                : ok(name, detail);
    }

    private static Diagnosis logout(String name) {
        if (!Systemd.isRunning()) {
            return ok(name, "no systemd runs, so none ends services at a logout");
        }
        return Systemd.scopesOutliveLogout()
                ? ok(name, "systemd leaves services alone at a logout")
                : missing(name, "systemd may end services at your last logout", "Run `loginctl enable-linger`.");
    }

    private Diagnosis cgroups(String name) throws IOException {
        return facilities.tracksProcesses()
                ? ok(name, "each run gets a cgroup, by which all its processes are known")
                : missing(
                        name,
                        "runs get no cgroup, so a process could hide after its shim is killed",
                        "Run the agent as root, or under systemd after `loginctl enable-linger`.");
    }

    private Diagnosis limit(String name, Limits limits) throws IOException {
        String why = facilities.unenforced(limits);
        return why.isEmpty() ? ok(name, "enforced") : missing(name, why, DELEGATION);
    }

    private Diagnosis sandbox(String name, Part part) throws IOException, InterruptedException {
        return Diagnosis.of(
                name,
                facilities.objectionTo(SandboxSpec.of(part)),
                Self.uid() == 0 || part == Part.NO_NEW_PRIVILEGES ? "works" : "works, through a user namespace");
    }

    private Diagnosis secrets(String name) {
        Path key = facilities.keyFile();
        if (Files.exists(key) ? !Files.isReadable(key) : !Files.isWritable(nearest(key))) {
            return missing(name, "the key cannot be kept in " + key, "Set secrets.key_file in agent.yaml.");
        }
        return facilities
                .memoryFolder()
                .map(folder -> ok(name, "services get them in memory, under " + folder))
                .orElseGet(() -> missing(name, "there is no tmpfs to put them on", "Mount one at /dev/shm."));
    }

    private Diagnosis installs(String name) {
        Path base = facilities.programs().base();
        return Files.isWritable(nearest(base)) && !Mounts.forbidsPrograms(nearest(base))
                ? ok(name, "programs go to " + base)
                : missing(name, base + " is read-only, or mounted noexec", "Set install.base in agent.yaml.");
    }

    private static Diagnosis terminals(String name) {
        return Files.isWritable(Path.of("/dev/ptmx")) && Files.isDirectory(Path.of("/dev/pts"))
                ? ok(name, "for tty and `exec -t`")
                : missing(name, "/dev/ptmx cannot be opened", "Mount devpts at /dev/pts.");
    }

    private static Path nearest(Path path) {
        return Files.exists(path) ? path : nearest(requireNonNull(path.getParent()));
    }
}
