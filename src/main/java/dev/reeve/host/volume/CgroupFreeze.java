package dev.reeve.host.volume;

import dev.reeve.base.linux.CgroupFreezer;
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

/** Freezes containers, with their exec sessions. A guard thaws them if the agent dies or hangs. */
final class CgroupFreeze implements VolumeFreeze {
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final Duration POLL_PAUSE = Duration.ofMillis(1);
    private static final Duration AGENT_SILENCE = Duration.ofSeconds(10);

    /** {@code service} is {@code PROJECT/SERVICE}. */
    record Target(String service, CgroupFreezer freezer) {}

    private final List<Target> targets;
    private final CleanupProcess guard;

    CgroupFreeze(List<Target> targets) throws IOException {
        this.targets = targets;
        Map<Path, String> thaws = new HashMap<>();
        targets.forEach(
                target -> thaws.put(target.freezer().control(), target.freezer().thawText()));
        this.guard = CleanupProcess.writing(BuildDirectory.current().shim(), thaws, AGENT_SILENCE);
    }

    @Override
    public void begin(Future<?> cancelled) throws IOException, InterruptedException {
        long deadline = CurrentProcess.monotonicMillis() + PATIENCE.toMillis();
        for (Target target : targets) {
            while (!target.freezer().freeze() && !cancelled.isDone()) {
                if (CurrentProcess.monotonicMillis() > deadline) {
                    throw new IOException(target.service() + " did not freeze within " + Durations.format(PATIENCE)
                            + ", since it waits for a disk or a mount; stop it first, or add --live");
                }
                Thread.sleep(POLL_PAUSE);
            }
        }
    }

    @Override
    public void end() throws IOException {
        for (Target target : targets) {
            if (target.freezer().wasThawed()) {
                throw new Broken(target.service() + " was thawed while the volume was copied");
            }
        }
        close();
    }

    /** The guard comes first, so that one failure here leaves no other frozen. It may have been killed, though. */
    @Override
    public void close() throws IOException {
        guard.close();
        for (Target target : targets) {
            target.freezer().thaw();
        }
    }
}
