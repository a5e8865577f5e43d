package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.CgroupTree;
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

/** One small process that forks the shims, which is far cheaper than starting each from a JVM. Their cgroups go below its own. */
final class Spawner {
    /** Each shim writes its instance's name over this argument, for {@code ps} to show. */
    private static final String NAME_SPACE = " ".repeat(200);

    private record Running(Process process, CgroupTree cgroups) {}

    private final Path shim;
    private final String treeName;
    private final boolean scoped;
    private final ReentrantLock turn = new ReentrantLock(true);
    private volatile @Nullable Running running;

    /** A {@code scoped} one asks systemd for a scope, which lasts for as long as any of its shims does. */
    Spawner(Path shim, String treeName, boolean scoped) {
        this.shim = shim;
        this.treeName = treeName;
        this.scoped = scoped;
    }

    /** Starts the process, if need be. */
    CgroupTree cgroups() throws IOException {
        Running current = running;
        return current != null && current.process().isAlive() ? current.cgroups() : inTurn(Running::cgroups);
    }

    /** Empty before the process has started. */
    Optional<Path> cgroupDirectory() {
        return Optional.ofNullable(running).flatMap(current -> current.cgroups().tracking());
    }

    /** Returns once the new shim listens. After a failure there may still be one, so look for it. */
    void spawn(ShimRequest request) throws IOException {
        inTurn(current -> {
            request.sendTo(current.process());
            awaitWord(current.process());
            return true;
        });
    }

    private interface Use<T> {
        T apply(Running running) throws IOException;
    }

    private <T> T inTurn(Use<T> use) throws IOException {
        turn.lock();
        try {
            Running current = running;
            if (current == null || !current.process().isAlive()) {
                discard();
                current = start();
                running = current;
            }
            return use.apply(current);
        } catch (IOException failure) {
            discard();
            throw failure;
        } finally {
            turn.unlock();
        }
    }

    private Running start() throws IOException {
        // An earlier agent's scope may still hold its services, and a user cannot move a process into one.
        List<String> command = new ArrayList<>(
                scoped ? SystemdScopes.inDelegatedScope(treeName + "-" + CurrentProcess.monotonicMillis()) : List.of());
        command.addAll(List.of(shim.toString(), "spawn", NAME_SPACE));
        Process process = HostProgram.start(command, scoped ? SystemdScopes.environment() : Map.of());
        try {
            awaitWord(process);
            CgroupTree cgroups = new CgroupTree(process.pid(), treeName);
            if (scoped) {
                cgroups.vacate(process.pid());
            }
            return new Running(process, cgroups);
        } catch (IOException failure) {
            dismiss(process);
            throw failure;
        }
    }

    private static void awaitWord(Process process) throws IOException {
        if (process.getInputStream().read() < 0) {
            throw new IOException(new String(process.getErrorStream().readAllBytes(), UTF_8).strip());
        }
    }

    private void discard() throws IOException {
        Running old = running;
        running = null;
        if (old != null) {
            dismiss(old.process());
        }
    }

    /** It exits when its input closes. */
    private static void dismiss(Process process) throws IOException {
        try (InputStream _ = process.getInputStream();
                InputStream _ = process.getErrorStream()) {
            process.getOutputStream().close();
        }
    }
}
