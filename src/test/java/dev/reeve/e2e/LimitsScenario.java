package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.testing.TestFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;

/** Checks resource limits wherever they are available: in cgroup v1 or v2, as any user, with or without systemd. */
final class LimitsScenario {
    private LimitsScenario() {}

    static void run(TestBox box) {
        box.manifest("""
                hog: {command: [tail, /dev/zero], mem_limit: 32m, restart: no}
                wrapped: {command: "tail /dev/zero; exit $$?", deploy: {resources: {limits: {memory: 32m}}}, restart: no}
                liar: {command: exit 137, mem_limit: 32m, restart: no}
                survivor: {command: "tail /dev/zero; touch survived; exec sleep 600", mem_limit: 32m, restart: no}
                veteran: {command: "tail /dev/zero; sleep 6; kill -9 $$$$", mem_limit: 32m, restart: no}
                forker: {command: "for i in 1 2 3 4 5 6; do sleep 600 & echo $$i; done; wait", pids_limit: 4, restart: no}
                holder:
                  command: head -c 20000000 /dev/zero | tail | sleep 600
                  mem_limit: 64m
                  healthcheck: {test: cat /proc/self/cgroup >probe}
                spinner: {command: "cat /proc/$$$$/cgroup; while :; do :; done", cpus: 0.05, cpu_shares: 512}
                """);
        box.reeve("up --no-wait");

        eventually(() -> assertThat(box.read("probe")).isNotEmpty().doesNotContain("run.shop"));
        eventually(() -> assertThat(box.directory.resolve("survived")).exists());
        box.reeve("kill survivor");
        eventually(() -> assertThat(box.services().stream()
                        .filter(service -> service.get("state").asString().equals("failed")))
                .map(service -> service.get("name").asString() + " "
                        + service.get("reason").asString())
                .containsExactly(
                        "forker exited with code 2",
                        "hog ran out of memory, and was killed by the kernel",
                        "liar exited with code 137",
                        "survivor was killed by SIGKILL",
                        "veteran was killed by SIGKILL",
                        "wrapped ran out of memory, and was killed by the kernel"));
        assertThat(box.logs("forker")).contains("1\n2\n3\n", "Cannot fork").doesNotContain("4\n");

        eventually(() ->
                assertThat(box.service("holder").get("memory_bytes").asLong()).isBetween(20_000_000L, 64L << 20));
        assertThat(TestFiles.read(Path.of("/proc/" + box.shim("holder").pid() + "/cgroup")))
                .doesNotContain("run.shop");

        assertThat(box.startReeve("run hog").exits(137).err()).contains("ran out of memory");

        Path cpu = cpuCgroup(box.logs("spinner"));
        boolean unified = Files.exists(cpu.resolve("cpu.weight"));
        assertThat(TestFiles.read(cpu.resolve(unified ? "cpu.weight" : "cpu.shares")))
                .isEqualTo(unified ? "50\n" : "512\n");
        eventually(() -> assertThat(TestFiles.read(cpu.resolve("cpu.stat"))).containsPattern("nr_throttled [1-9]\\d"));
        JsonNode spinner = box.service("spinner");
        assertThat(spinner.get("cpu_seconds").asDouble())
                .isPositive()
                .isLessThan(0.1 * (spinner.get("uptime_seconds").asLong() + 2));
        assertThat(spinner.get("unenforced_limits").isNull()).isTrue();

        box.reeve("down");
        eventually(() -> assertThat(cpu.getParent()).doesNotExist());
    }

    /** Finds the CPU cgroup in the {@code /proc/self/cgroup} that the service printed when it started. */
    private static Path cpuCgroup(String memberships) {
        Map<String, String> paths = new HashMap<>();
        memberships
                .lines()
                .map(line -> line.split(":", 3))
                .forEach(fields -> Pattern.compile(",")
                        .splitAsStream(fields[1])
                        .forEach(controller -> paths.put(controller, fields[2])));
        String path = paths.containsKey("cpu") ? "/cpu" + paths.get("cpu") : paths.get("");
        assertThat(path).endsWith("/run.shop.spinner.1");
        return Path.of("/sys/fs/cgroup" + path);
    }
}
