package dev.reeve.host.shim;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.SystemdScopes;
import dev.reeve.manifest.spec.ResourceLimits;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Chooses whether a run starts in a systemd scope or below the agent's cgroup. */
public final class SpawnerSelector {
    private static final Logger LOG = LoggerFactory.getLogger(SpawnerSelector.class);
    private static final Duration RETRY_DELAY = Duration.ofMinutes(1);

    private final Spawner plain;
    private final Optional<Spawner> scoped;

    private long retryAt = Long.MIN_VALUE;

    SpawnerSelector(Path shim, String treeName, boolean useSystemd) {
        plain = new Spawner(shim, treeName, false);
        scoped = useSystemd && SystemdScopes.isSystemdRunning()
                ? Optional.of(new Spawner(shim, treeName, true))
                : Optional.empty();
    }

    /** A scope that ends at logout is used only for runs that have limits. */
    public Spawner choose(ResourceLimits limits) {
        return scoped.filter(_ -> !limits.equals(ResourceLimits.NONE) || SystemdScopes.scopesOutliveLogout())
                .filter(this::works)
                .orElse(plain);
    }

    boolean usesSystemd() {
        return scoped.isPresent();
    }

    private synchronized boolean works(Spawner spawner) {
        try {
            if (CurrentProcess.monotonicMillis() < retryAt) {
                return false;
            }
            spawner.cgroups();
            return true;
        } catch (IOException refused) {
            String why = Errno.explain(refused);
            LOG.warn("systemd did not create a scope, so services start in the agent's own cgroup: {}", why);
            retryAt = CurrentProcess.monotonicMillis() + RETRY_DELAY.toMillis();
            return false;
        }
    }

    /** Returns the parent of new runs' cgroups. Empty before the first launch, or if cgroups are unavailable. */
    public Optional<Path> cgroupDirectory() {
        return scoped.flatMap(Spawner::cgroupDirectory).or(plain::cgroupDirectory);
    }
}
