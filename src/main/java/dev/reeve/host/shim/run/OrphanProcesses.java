package dev.reeve.host.shim.run;

import dev.reeve.base.cgroup.Cgroup;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.ProcessEntry;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Signal;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.ShimRequest;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Finds and stops the processes of a run whose shim has died. */
final class OrphanProcesses {
    private static final Duration SCAN_INTERVAL = Duration.ofMillis(50);

    private final LaunchRecord record;
    private final Set<ProcessId> known = new HashSet<>();

    OrphanProcesses(LaunchRecord record, Optional<ProcessId> main) {
        this.record = record;
        main.ifPresent(known::add);
    }

    /** Sends the stop signal, and SIGKILL after the grace period. Returns when no process is left. */
    void stopAll() throws IOException, InterruptedException {
        long killAt = CurrentProcess.monotonicMillis() + record.stopGrace().toMillis();
        Set<ProcessId> signalled = new HashSet<>();
        for (Set<ProcessId> remaining = find(); !remaining.isEmpty(); remaining = find()) {
            for (ProcessId process : remaining) {
                if (CurrentProcess.monotonicMillis() >= killAt) {
                    process.signal(Signal.KILL.number());
                } else if (signalled.add(process)) {
                    process.signal(record.stopSignal().number());
                    process.signal(Signal.CONT.number());
                }
            }
            Thread.sleep(SCAN_INTERVAL);
        }
    }

    private Set<ProcessId> find() throws IOException {
        List<Cgroup> cgroups = record.cgroups().all();
        Set<ProcessId> members = cgroups.isEmpty() ? findWithoutCgroup() : new HashSet<>();
        for (Cgroup cgroup : cgroups) {
            members.addAll(cgroup.members());
        }
        return members;
    }

    /**
     * Finds the main process, every process with the run's token, and their descendants and sessions. The run started a
     * new session, so no unrelated process can be in one of these sessions.
     */
    private Set<ProcessId> findWithoutCgroup() throws IOException {
        List<ProcessEntry> processes = ProcessEntry.all();
        String variable = ShimRequest.TOKEN_VARIABLE + "=" + record.token();
        Set<ProcessId> members = new HashSet<>();
        Set<Integer> pids = new HashSet<>();
        Set<Integer> sessions = new HashSet<>();
        Predicate<ProcessEntry> belongs = process -> known.contains(process.id()) || process.hasVariable(variable);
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
