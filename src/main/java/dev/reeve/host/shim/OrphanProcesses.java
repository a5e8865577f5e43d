package dev.reeve.host.shim;

import dev.reeve.base.linux.Cgroup;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.ProcessEntry;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Signal;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Finds and ends the processes of a run whose shim has died. */
public final class OrphanProcesses {
    private static final Duration SCAN_PAUSE = Duration.ofMillis(50);

    private final LaunchRecord note;
    private final Set<ProcessId> known = new HashSet<>();

    public OrphanProcesses(LaunchRecord note, Optional<ProcessId> main) {
        this.note = note;
        main.ifPresent(known::add);
    }

    /** Gives them the stop signal and the grace period, and returns when none is left. */
    public void end() throws IOException, InterruptedException {
        long killAt = CurrentProcess.monotonicMillis() + note.stopGrace().toMillis();
        Set<ProcessId> asked = new HashSet<>();
        for (Set<ProcessId> left = find(); !left.isEmpty(); left = find()) {
            for (ProcessId process : left) {
                if (CurrentProcess.monotonicMillis() >= killAt) {
                    process.signal(Signal.KILL.number());
                } else if (asked.add(process)) {
                    process.signal(note.stopSignal().number());
                    process.signal(Signal.CONT.number());
                }
            }
            Thread.sleep(SCAN_PAUSE);
        }
    }

    private Set<ProcessId> find() throws IOException {
        List<Cgroup> cgroups = note.cgroups().all();
        Set<ProcessId> members = cgroups.isEmpty() ? trace() : new HashSet<>();
        for (Cgroup cgroup : cgroups) {
            members.addAll(cgroup.members());
        }
        return members;
    }

    /**
     * Without a cgroup: the main process, all that carry the run's token, and whatever shares a session with those or
     * descends from them. The run began a session of its own, so no outsider can be in one of its sessions.
     */
    private Set<ProcessId> trace() throws IOException {
        List<ProcessEntry> processes = ProcessEntry.all();
        String mark = ShimRequest.TOKEN_VARIABLE + "=" + note.token();
        Set<ProcessId> members = new HashSet<>();
        Set<Integer> pids = new HashSet<>();
        Set<Integer> sessions = new HashSet<>();
        Predicate<ProcessEntry> belongs = process -> known.contains(process.id()) || process.hasVariable(mark);
        for (int before = -1; before != members.size(); ) {
            before = members.size();
            for (ProcessEntry process : processes) {
                if (belongs.test(process)) {
                    members.add(process.id());
                    pids.add(process.id().pid());
                    sessions.add(process.session());
                }
            }
            belongs = process -> pids.contains(process.parent()) || sessions.contains(process.session());
        }
        known.addAll(members);
        return members;
    }
}
