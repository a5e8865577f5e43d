package dev.reeve.host.shim.run;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.RunEvent;
import dev.reeve.core.lifecycle.RunOutcome;
import dev.reeve.host.shim.FailureClassifier;
import dev.reeve.host.shim.KeyValueText;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.LaunchTarget;
import dev.reeve.host.shim.ShimRequest;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The status that a shim sends on its socket and writes in the run record. See docs/internals/formats.md. */
record ShimStatus(KeyValueText pairs) {
    static final int BYTES = 512;

    private static final int KILLED = 128 + Signal.KILL.number();
    private static final int TERMINATED = 128 + Signal.TERM.number();

    static ShimStatus parse(ByteBuffer bytes) {
        return new ShimStatus(
                KeyValueText.parse(ISO_8859_1.decode(bytes.flip()).toString().strip(), " "));
    }

    /** Formats the status that the agent writes when the run has no shim. */
    static byte[] line(String token, String phase, long lostBytes) {
        String text = "reeve-run=" + ShimRequest.PROTOCOL_VERSION + " token=" + token + " phase=" + phase + " lost="
                + lostBytes;
        return (text + " ".repeat(BYTES - 1 - text.length()) + "\n").getBytes(ISO_8859_1);
    }

    /** Rejects a status in a newer format. {@code file} is the file that it came from. */
    void checkVersion(Path file) throws IOException {
        if (pairs.number("reeve-run") > ShimRequest.PROTOCOL_VERSION) {
            throw new IOException(file + " was written by a newer Reeve. Use that version");
        }
    }

    boolean is(String phase) {
        return pairs.text("phase").equals(phase);
    }

    /** Returns true if the shim is waiting for the run's processes to exit. */
    boolean isStopping() {
        return is("exited") || (pairs.number("stop") != 0 && !is("ended"));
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

    /** Returns all events so far, except the final one. The core ignores those that it has already received. */
    List<RunEvent> progress(InstanceId id, LaunchRecord record, FailureClassifier classifier) {
        List<RunEvent> events = new ArrayList<>();
        if (!isRefusal() && !is("claimed")) {
            main().ifPresent(main -> events.add(
                    new RunEvent.Launched(id, record.run(), main.pid(), new MonotonicTime(pairs.number("began")))));
        }
        if (lostBytes() > 0) {
            events.add(new RunEvent.OutputLost(id, record.run(), lostBytes()));
        }
        if (pairs.number("stop") != 0) {
            events.add(new RunEvent.StopBegan(id, record.run()));
        }
        if (is("exited")) {
            events.add(new RunEvent.Exited(
                    id, record.run(), outcome(record, classifier).orElseThrow()));
        }
        return events;
    }

    /** Empty if the main process is running, or was still running when the shim died. */
    Optional<RunOutcome> outcome(LaunchRecord record, FailureClassifier classifier) {
        if (!is("exited") && !is("ended")) {
            return Optional.empty();
        }
        if (isRefusal()) {
            LaunchTarget target = new LaunchTarget(record.program(), record.workingDir(), record.files(), classifier);
            return Optional.of(target.failure(pairs).outcome());
        }
        int signal = (int) pairs.number("signal");
        return Optional.of(new RunOutcome.Exit(
                (int) pairs.number("code"),
                signal == 0 ? null : new Signal(signal),
                new MonotonicTime(pairs.number("ended")),
                killer(classifier),
                classifier.describeCause(pairs.text("cause"), (int) pairs.number("detail"))));
    }

    /** Returns the exit of a run from an earlier boot, unless a stop or the shutdown may have caused it. */
    Optional<RunOutcome.Exit> ownExit(LaunchRecord record, FailureClassifier classifier) {
        return outcome(record, classifier)
                .map(outcome -> outcome instanceof RunOutcome.Exit exit ? exit : null)
                .filter(exit -> pairs.number("stop") == 0 && exit.fault().isEmpty())
                .filter(exit -> exit.killer() == RunOutcome.Killer.MEMORY_LIMIT
                        || (exit.code() != KILLED && exit.code() != TERMINATED));
    }

    /** An out-of-memory kill counts only with exit code 137, which a shell also returns when its child is killed. */
    private RunOutcome.Killer killer(FailureClassifier classifier) {
        if (pairs.number("killed") != 0 || classifier.isStopTimeout(pairs.text("cause"))) {
            return RunOutcome.Killer.GRACE_PERIOD;
        }
        return (pairs.number("oom") != 0 || pairs.text("cause").equals("oom")) && pairs.number("code") == KILLED
                ? RunOutcome.Killer.MEMORY_LIMIT
                : RunOutcome.Killer.NONE;
    }

    private boolean isRefusal() {
        return pairs.number("errno") != 0;
    }
}
