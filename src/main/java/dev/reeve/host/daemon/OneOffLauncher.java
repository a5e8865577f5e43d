package dev.reeve.host.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.cgroup.CgroupTree;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.HostProgram;
import dev.reeve.base.linux.ProcessEntry;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Signal;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Starts a keeper through an agent that has none, such as the release's. That agent runs programs only under a shim, so
 * the keeper starts in a one-off run. It is then moved to the agent's cgroups, and the run's shim is killed, which is
 * the only way to leave a subreaper's tree.
 */
record OneOffLauncher(ReeveHome home, BuildDirectory build) {
    private static final String MANIFEST = "name: reeve-upgrade\nservices: {keeper: {command: [/bin/true]}}\n";
    private static final Duration CLEAN_UP_TIMEOUT = Duration.ofSeconds(10);

    StartingKeeper start(Keeper keeper, int agent) throws IOException, InterruptedException {
        BuildDirectory old = BuildDirectory.of(agent).orElseThrow(() -> new IOException("its build is unknown"));
        Path directory = home.state().resolve("upgrade");
        Directories.createPrivate(directory);
        try {
            Path manifest = Files.writeString(directory.resolve("reeve.yaml"), MANIFEST);
            Path socket = directory.resolve("launcher");
            Process run = HostProgram.start(runCommand(old, manifest, socket), home.settings());
            try (BufferedReader output = run.inputReader(UTF_8)) {
                if (output.readLine() == null) {
                    throw new IOException(new String(run.getErrorStream().readAllBytes(), UTF_8).strip());
                }
                StartingKeeper connection = StartingKeeper.through(socket, keeper.command());
                release(connection, agent);
                run.waitFor(CLEAN_UP_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
                return connection;
            } finally {
                run.destroy();
            }
        } finally {
            Directories.removeFlat(directory);
        }
    }

    private List<String> runCommand(BuildDirectory old, Path manifest, Path socket) {
        return List.of(
                old.client().toString(),
                "run",
                "--context=local",
                "--file=" + manifest,
                "keeper",
                "--",
                build.keeper().toString(),
                "launcher",
                socket.toString());
    }

    /** Moves the keeper out of the run. Its parent has exited, so it is now a child of the shim. */
    private static void release(StartingKeeper keeper, int agent) throws IOException {
        try {
            CgroupTree.moveBeside(keeper.pid(), agent);
            shimAbove(keeper.pid(), agent).signal(Signal.KILL.number());
        } catch (IOException failure) {
            keeper.close();
            throw failure;
        }
    }

    private static ProcessId shimAbove(int pid, int agent) throws IOException {
        ProcessEntry process = ProcessEntry.read(pid).orElse(null);
        while (process != null && process.parent() != agent) {
            process = ProcessEntry.read(process.parent()).orElse(null);
        }
        if (process == null) {
            throw new IOException("its one-off run has no shim");
        }
        return process.id();
    }
}
