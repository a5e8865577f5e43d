package dev.reeve.runtime.process;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.lifecycle.Ending;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Report;
import dev.reeve.linux.Errno;
import dev.reeve.linux.ProcessId;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.manifest.spec.Values;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** What a shim says of its run, on its socket and in the run record. See docs/formats.md. */
record ShimStatus(Pairs pairs) {
    static final int BYTES = 512;

    static final int KILLED = 128 + Signal.KILL.number();

    static ShimStatus parse(ByteBuffer bytes) {
        return new ShimStatus(
                Pairs.parse(ISO_8859_1.decode(bytes.flip()).toString().strip(), " "));
    }

    /** The line that the agent writes, before there is a shim or in place of one. */
    static byte[] line(String token, String phase, long lostBytes) {
        String text = "reeve-run=" + ShimRequest.PROTOCOL_VERSION + " token=" + token + " phase=" + phase + " lost="
                + lostBytes;
        return (text + " ".repeat(BYTES - 1 - text.length()) + "\n").getBytes(ISO_8859_1);
    }

    long version() {
        return pairs.number("reeve-run");
    }

    boolean is(String phase) {
        return pairs.text("phase").equals(phase);
    }

    long lostBytes() {
        return pairs.number("lost");
    }

    int shim() {
        return (int) pairs.number("shim");
    }

    Optional<ProcessId> main() {
        int pid = (int) pairs.number("pid");
        return pid == 0 ? Optional.empty() : Optional.of(new ProcessId(pid, pairs.number("start")));
    }

    /** All that has happened so far, short of the end. The core drops what it has heard before. */
    List<Report> progress(InstanceId id, RunNote note) {
        List<Report> reports = new ArrayList<>();
        if (!isRefusal() && !is("claimed")) {
            main().ifPresent(main ->
                    reports.add(new Report.Launched(id, note.run(), main.pid(), new Moment(pairs.number("began")))));
        }
        if (lostBytes() > 0) {
            reports.add(new Report.OutputLost(id, note.run(), lostBytes()));
        }
        if (pairs.number("stop") != 0) {
            reports.add(new Report.StopBegan(id, note.run()));
        }
        if (is("exited")) {
            reports.add(new Report.Exited(id, note.run(), ending(note).orElseThrow()));
        }
        return reports;
    }

    /** Empty while the main process lives, or did when the shim died. */
    Optional<Ending> ending(RunNote note) {
        if (!is("exited") && !is("ended")) {
            return Optional.empty();
        }
        if (isRefusal()) {
            return Optional.of(refusal(pairs, note.program(), note.workingDir()));
        }
        int signal = (int) pairs.number("signal");
        return Optional.of(new Ending.Exit(
                (int) pairs.number("code"),
                signal == 0 ? null : new Signal(signal),
                new Moment(pairs.number("ended")),
                killer()));
    }

    /** A shell reports its child's SIGKILL as 137 too. Any other code is the service's own doing, whatever was killed in it. */
    private Ending.Killer killer() {
        if (pairs.number("killed") != 0) {
            return Ending.Killer.GRACE_PERIOD;
        }
        return pairs.number("oom") != 0 && pairs.number("code") == KILLED
                ? Ending.Killer.MEMORY_LIMIT
                : Ending.Killer.NONE;
    }

    private boolean isRefusal() {
        return pairs.number("errno") != 0;
    }

    static Ending.Refusal refusal(Pairs pairs, String program, String workingDir) {
        int errno = (int) pairs.number("errno");
        String step = pairs.text("step");
        String cause = Errno.describe(errno);
        String reason = switch (step) {
            case "exec" ->
                errno == Errno.ENOENT && !program.contains("/")
                        ? Values.quote(program) + " is not in the service's PATH"
                        : "cannot run " + Values.quote(program) + ": " + cause;
            case "working_dir" -> "cannot enter its working_dir " + workingDir + ": " + cause;
            case "ulimits" -> "cannot set its ulimits (" + cause + "); they may be above the agent's own hard limits";
            case "user_namespace" ->
                "its sandbox needs user namespaces, which this machine refuses (" + cause
                        + "); set the sysctls user.max_user_namespaces above 0, and where they exist kernel.unprivileged_userns_clone to 1 and kernel.apparmor_restrict_unprivileged_userns to 0, or run the agent as root, or set sandbox: false";
            case "namespaces", "mounts", "capabilities" ->
                "cannot set up the " + step + " of its sandbox (" + cause + "); "
                        + (errno == Errno.ENOSYS
                                ? "that needs Linux 5.12"
                                : "an agent in a container needs CAP_SYS_ADMIN and an unmasked /proc for that, and the sysctls user.max_*_namespaces must allow it")
                        + "; or turn that part of sandbox off";
            case "join" -> errno == Errno.ESRCH ? "it is no longer running" : "cannot enter its sandbox: " + cause;
            default -> "cannot set up its " + step + ": " + cause;
        };
        return new Ending.Refusal(
                reason,
                !Set.of(Errno.EPERM, Errno.EACCES, Errno.ENOEXEC, Errno.EINVAL, Errno.E2BIG)
                        .contains(errno));
    }
}
