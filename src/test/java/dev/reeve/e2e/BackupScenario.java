package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessEntry;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionTimeoutException;

/**
 * Runs a service that writes to the volume {@code shop_data}, and pauses a backup of that volume at either of its
 * steps. A freeze waits for a running probe, and this service's probe runs for as long as a certain file exists.
 */
record BackupScenario(TestBox box) {
    /** A service that keeps two counters within one of each other, and replaces their files on every update. */
    static final String WRITER = """
            db:
              image: box
              command: sh -c 'trap "echo clean >/data/stopped; exit" TERM; n=0; while :; do n=$$((n+1)); for f in a z; do echo $$n >/data/$$f.new; mv /data/$$f.new /data/$$f; done; usleep 20000; done'
              network_mode: none
              stop_grace_period: 10m
              volumes: [data:/data, ./gate:/gate]
              healthcheck:
                test: while [ -e /gate/hold ]; do touch /gate/held; usleep 50000; done; echo >>/gate/probes
                interval: 300ms
                timeout: 10m
            """;

    /** A paused backup command, and its copying process. */
    record PausedBackup(TestProcess job, ProcessId mirror) {
        TestProcess resume() {
            TestBox.signal(mirror, "CONT");
            return job;
        }
    }

    void up(String otherServices) {
        box.up(WRITER + otherServices, "volumes: {data: }");
    }

    Path data() {
        return box.home().resolve("state/volumes/shop_data/data");
    }

    /** Returns when the command has copied the volume but has not frozen it. {@link #allowFreeze} lets it continue. */
    PausedBackup pauseBeforeFreeze(String command) {
        box.shell("rm -f gate/held; touch gate/hold");
        eventually(() -> assertThat(box.directory.resolve("gate/held")).exists());
        return awaitFirstCopy(box.startReeve(command));
    }

    /** Returns when the copying process is waiting for its next command. */
    PausedBackup awaitFirstCopy(TestProcess job) {
        eventually(() -> assertThat(shims("mirror")).as(job.err()).hasSize(1));
        ProcessId mirror = shims("mirror").getFirst();
        eventually(() -> assertThat(TestFiles.list(Path.of("/proc/" + mirror.pid() + "/cwd")))
                .as("its pool")
                .anyMatch(copy -> copy.endsWith("1")));
        Awaitility.await()
                .atMost(Duration.ofMinutes(1))
                .during(Duration.ofMillis(500))
                .until(() -> TestFiles.read(Path.of("/proc/" + mirror.pid() + "/wchan"))
                        .contains("pipe"));
        return new PausedBackup(job, mirror);
    }

    void allowFreeze() {
        box.shell("rm gate/hold");
    }

    /** Returns with the volume's users frozen. If the command was paused too early, it is run again. */
    PausedBackup pauseFrozen(String command) {
        while (true) {
            PausedBackup held = pauseBeforeFreeze(command);
            TestBox.signal(held.mirror(), "STOP");
            allowFreeze();
            try {
                Awaitility.await().pollInSameThread().until(() -> isFrozen("run.shop.db.1"));
                return held;
            } catch (ConditionTimeoutException early) {
                assertThat(held.resume().exits(0).out()).contains("frozen for");
            }
        }
    }

    /** Returns whether the run whose name starts with {@code run} is frozen. */
    boolean isFrozen(String run) {
        Path cgroup = TestFiles.list(cgroups()).stream()
                .filter(path -> path.getFileName().toString().startsWith(run))
                .findFirst()
                .orElseThrow();
        return TestFiles.read(cgroup.resolve("cgroup.events")).contains("frozen 1")
                || TestFiles.read(cgroup.resolve("freezer.state")).equals("FROZEN\n");
    }

    /** Reads the cgroup directory from a run record, because a command would start an agent. */
    private Path cgroups() {
        Path instance = TestFiles.list(box.home().resolve("state/instances")).getFirst();
        return Path.of(TestFiles.read(instance.resolve("record")).replaceFirst("(?s).*\0cgroup=([^\0]*).*", "$1"))
                .getParent();
    }

    /** Returns the shims in this mode that work on this test's files or cgroups. */
    List<ProcessId> shims(String mode) {
        List<ProcessId> found = new ArrayList<>();
        String subject =
                mode.equals("mirror") ? box.home().toString() : cgroups().toString();
        try {
            for (ProcessEntry process : ProcessEntry.all()) {
                String words = TestFiles.read(Path.of("/proc/" + process.id().pid() + "/cmdline"));
                if (words.contains("reeve-shim\0" + mode + "\0") && words.contains(subject)) {
                    found.add(process.id());
                }
            }
        } catch (IOException failure) {
            throw new AssertionError(failure);
        }
        return found;
    }

    void expectWriting() {
        String before = box.execIn("db", "cat /data/a");
        eventually(() -> assertThat(box.execIn("db", "cat /data/a")).isNotEqualTo(before));
    }

    void expectConsistent(String archive) {
        assertThat(box.shell("echo $(($(tar -xOf %1$s ./a) - $(tar -xOf %1$s ./z)))".formatted(archive))
                        .out())
                .isIn("0\n", "1\n");
    }

    void expectNoDrafts() {
        eventually(() -> assertThat(TestFiles.list(box.home().resolve("state/volumes/.drafts")))
                .isEmpty());
        assertThat(TestFiles.list(box.directory))
                .noneMatch(file -> file.toString().contains(".reeve-backup"));
    }

    /** Delegates a v2 cgroup below the tests' cgroup to the test's user, as systemd does. The caller must remove it. */
    Path delegateCgroup() throws IOException {
        Path mount =
                Path.of(Files.exists(Path.of("/sys/fs/cgroup/unified")) ? "/sys/fs/cgroup/unified" : "/sys/fs/cgroup");
        String own = TestFiles.read(Path.of("/proc/self/cgroup")).replaceFirst("(?s).*0::(\\S*).*", "$1");
        Path cgroup = Files.createTempDirectory(Path.of(mount + own), "reeve-test-");
        box.startAsTester(List.of("chown", "-R", Integer.toString(TestUser.NOBODY), cgroup.toString()))
                .exits(0);
        box.prefix.addAll(List.of("sh", "-ec", "echo 0 >\"$0/cgroup.procs\"; exec \"$@\"", cgroup.toString()));
        return cgroup;
    }
}
