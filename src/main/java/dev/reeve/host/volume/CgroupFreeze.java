package dev.reeve.host.volume;

import dev.reeve.base.cgroup.CgroupFreezer;
import dev.reeve.base.linux.CleanupProcess;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.value.Durations;
import dev.reeve.host.daemon.BuildDirectory;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;

/** Freezes containers and their exec sessions. A guard process thaws them if the agent dies or hangs. */
final class CgroupFreeze implements VolumeFreeze {
    private static final Duration FREEZE_TIMEOUT = Duration.ofSeconds(30);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(1);
    private static final Duration GUARD_TIMEOUT = Duration.ofSeconds(10);

    /** {@code service} is {@code PROJECT/SERVICE}. */
    record Target(String service, CgroupFreezer freezer) {}

    private final List<Target> targets;
    private final CleanupProcess guard;

    CgroupFreeze(List<Target> targets) throws IOException {
        this.targets = targets;
        Map<Path, String> thaws = new HashMap<>();
        targets.forEach(
                target -> thaws.put(target.freezer().control(), target.freezer().thawText()));
        this.guard = CleanupProcess.writing(BuildDirectory.current().shim(), thaws, GUARD_TIMEOUT);
    }

    @Override
    public void begin(Future<?> cancelled) throws IOException, InterruptedException {
        long deadline = CurrentProcess.monotonicMillis() + FREEZE_TIMEOUT.toMillis();
        for (Target target : targets) {
            while (!target.freezer().freeze() && !cancelled.isDone()) {
                if (CurrentProcess.monotonicMillis() > deadline) {
                    throw new IOException(
                            target.service() + " did not freeze within " + Durations.format(FREEZE_TIMEOUT)
                                    + ", since it waits for a disk or a mount; stop it first, or add --live");
                }
                Thread.sleep(POLL_INTERVAL);
            }
        }
    }

    @Override
    public void end() throws IOException {
        for (Target target : targets) {
            if (target.freezer().wasThawed()) {
                throw new FreezeFailedException(target.service() + " was thawed while the volume was copied");
            }
        }
        close();
    }

    /** Closes the guard first, so that one failure cannot leave others frozen. Then thaws, in case it was killed. */
    @Override
    public void close() throws IOException {
        guard.close();
        for (Target target : targets) {
            target.freezer().thaw();
        }
    }
}
