package dev.reeve.host.shim;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.SystemdScopes;
import dev.reeve.manifest.spec.ResourceLimits;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Chooses where a run begins: in a scope from systemd where that serves, and otherwise below the agent's own cgroup. */
public final class SpawnerSelector {
    private static final Logger LOG = LoggerFactory.getLogger(SpawnerSelector.class);
    private static final Duration RETRY_PAUSE = Duration.ofMinutes(1);

    private final Spawner plain;
    private final Optional<Spawner> scoped;
    private final ReentrantLock asking = new ReentrantLock();
    private long askAgainAt = Long.MIN_VALUE;

    SpawnerSelector(Path shim, String treeName, boolean askSystemd) {
        plain = new Spawner(shim, treeName, false);
        scoped = askSystemd && SystemdScopes.isRunning()
                ? Optional.of(new Spawner(shim, treeName, true))
                : Optional.empty();
    }

    /** A scope that a logout would end is taken only for the sake of limits. */
    public Spawner choose(ResourceLimits limits) {
        return scoped.filter(_ -> !limits.equals(ResourceLimits.NONE) || SystemdScopes.scopesOutliveLogout())
                .filter(this::works)
                .orElse(plain);
    }

    boolean asksSystemd() {
        return scoped.isPresent();
    }

    private boolean works(Spawner spawner) {
        asking.lock();
        try {
            if (CurrentProcess.monotonicMillis() < askAgainAt) {
                return false;
            }
            spawner.cgroups();
            return true;
        } catch (IOException refused) {
            LOG.warn("systemd gave no scope, so services start in the agent's own cgroup: {}", Errno.explain(refused));
            askAgainAt = CurrentProcess.monotonicMillis() + RETRY_PAUSE.toMillis();
            return false;
        } finally {
            asking.unlock();
        }
    }

    /** Where new runs' cgroups go; empty before the first launch, and where there can be none. */
    Optional<Path> cgroupDirectory() {
        return scoped.flatMap(Spawner::cgroupDirectory).or(plain::cgroupDirectory);
    }
}
