package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.cgroup.CgroupTree;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.HostProgram;
import dev.reeve.base.linux.SystemdScopes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** A small process that forks shims far more cheaply than a JVM can. Their cgroups are below its own. */
public final class Spawner {
    /** Each shim overwrites this argument with its instance's name, for {@code ps} to show. */
    private static final String NAME_PLACEHOLDER = " ".repeat(200);

    private record Running(Process process, CgroupTree cgroups) {}

    private final Path shim;
    private final String treeName;
    private final boolean scoped;
    private final ReentrantLock lock = new ReentrantLock(true);
    private volatile @Nullable Running running;

    /** A {@code scoped} spawner runs in a systemd scope, which lasts as long as any of its shims. */
    Spawner(Path shim, String treeName, boolean scoped) {
        this.shim = shim;
        this.treeName = treeName;
        this.scoped = scoped;
    }

    /** Starts the process if it is not running. */
    public CgroupTree cgroups() throws IOException {
        Running current = running;
        return current != null && current.process().isAlive() ? current.cgroups() : withProcess(Running::cgroups);
    }

    /** Empty before the process has started. */
    Optional<Path> cgroupDirectory() {
        return Optional.ofNullable(running).flatMap(current -> current.cgroups().tracking());
    }

    /** Returns once the new shim is listening. A shim may have started even if this fails. */
    public void spawn(ShimRequest request) throws IOException {
        withProcess(current -> {
            request.sendTo(current.process());
            awaitAcknowledgement(current.process());
            return true;
        });
    }

    private interface Action<T> {
        T apply(Running running) throws IOException;
    }

    private <T> T withProcess(Action<T> action) throws IOException {
        lock.lock();
        try {
            Running current = running;
            if (current == null || !current.process().isAlive()) {
                discard();
                current = start();
                running = current;
            }
            return action.apply(current);
        } catch (IOException failure) {
            discard();
            throw failure;
        } finally {
            lock.unlock();
        }
    }

    private Running start() throws IOException {
        // Each scope is new: an earlier one may still hold services, and a user cannot move a process into it.
        List<String> command = new ArrayList<>(
                scoped ? SystemdScopes.inDelegatedScope(treeName + "-" + CurrentProcess.monotonicMillis()) : List.of());
        command.addAll(List.of(shim.toString(), "spawn", NAME_PLACEHOLDER));
        Process process = HostProgram.start(command, scoped ? SystemdScopes.environment() : Map.of());
        try {
            awaitAcknowledgement(process);
            CgroupTree cgroups = new CgroupTree(process.pid(), treeName);
            if (scoped) {
                cgroups.vacate(process.pid());
            }
            return new Running(process, cgroups);
        } catch (IOException failure) {
            close(process);
            throw failure;
        }
    }

    private static void awaitAcknowledgement(Process process) throws IOException {
        if (process.getInputStream().read() < 0) {
            throw new IOException(new String(process.getErrorStream().readAllBytes(), UTF_8).strip());
        }
    }

    private void discard() throws IOException {
        Running old = running;
        running = null;
        if (old != null) {
            close(old.process());
        }
    }

    /** The spawner exits when its input closes. */
    private static void close(Process process) throws IOException {
        try (InputStream _ = process.getInputStream();
                InputStream _ = process.getErrorStream()) {
            process.getOutputStream().close();
        }
    }
}
