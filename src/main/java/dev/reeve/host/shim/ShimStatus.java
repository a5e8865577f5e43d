package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.RunEvent;
import dev.reeve.core.lifecycle.RunOutcome;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What a shim says of its run, on its socket and in the run record. See docs/internals/formats.md. */
record ShimStatus(KeyValueText pairs) {
    static final int BYTES = 512;

    static final int KILLED = 128 + Signal.KILL.number();
    private static final int TERMINATED = 128 + Signal.TERM.number();

    static ShimStatus parse(ByteBuffer bytes) {
        return new ShimStatus(
                KeyValueText.parse(ISO_8859_1.decode(bytes.flip()).toString().strip(), " "));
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

    /** {@code record} is the file that it was read from. */
    void refuseNewer(Path record) throws IOException {
        if (version() > ShimRequest.PROTOCOL_VERSION) {
            throw new IOException(record + " was written by a newer Reeve. Use that version");
        }
    }

    boolean is(String phase) {
        return pairs.text("phase").equals(phase);
    }

    /** Whether the shim is waiting for the run's processes to end. */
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

    /** All that has happened so far, short of the end. The core drops what it has heard before. */
    List<RunEvent> progress(InstanceId id, LaunchRecord note) {
        List<RunEvent> reports = new ArrayList<>();
        if (!isRefusal() && !is("claimed")) {
            main().ifPresent(main -> reports.add(
                    new RunEvent.Launched(id, note.run(), main.pid(), new MonotonicTime(pairs.number("began")))));
        }
        if (lostBytes() > 0) {
            reports.add(new RunEvent.OutputLost(id, note.run(), lostBytes()));
        }
        if (pairs.number("stop") != 0) {
            reports.add(new RunEvent.StopBegan(id, note.run()));
        }
        if (is("exited")) {
            reports.add(new RunEvent.Exited(id, note.run(), ending(note).orElseThrow()));
        }
        return reports;
    }

    /** Empty while the main process lives, or did when the shim died. */
    Optional<RunOutcome> ending(LaunchRecord note) {
        if (!is("exited") && !is("ended")) {
            return Optional.empty();
        }
        if (isRefusal()) {
            return Optional.of(note.target().refusal(pairs));
        }
        int signal = (int) pairs.number("signal");
        return Optional.of(new RunOutcome.Exit(
                (int) pairs.number("code"),
                signal == 0 ? null : new Signal(signal),
                new MonotonicTime(pairs.number("ended")),
                killer(),
                FailureMessages.describe(pairs)));
    }

    /** For a run of an earlier boot: its exit, unless a stop or a shutdown's signals may have caused that. */
    Optional<RunOutcome.Exit> ownExit(LaunchRecord note) {
        return ending(note)
                .map(ending -> ending instanceof RunOutcome.Exit exit ? exit : null)
                .filter(exit -> pairs.number("stop") == 0 && exit.mishap().isEmpty())
                .filter(exit -> exit.killer() == RunOutcome.Killer.MEMORY_LIMIT
                        || (exit.code() != KILLED && exit.code() != TERMINATED));
    }

    /** A shell reports its child's SIGKILL as 137 too. Any other code is the service's own doing, whatever was killed in it. */
    private RunOutcome.Killer killer() {
        if (pairs.number("killed") != 0 || pairs.text("cause").matches("grace|hung")) {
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
