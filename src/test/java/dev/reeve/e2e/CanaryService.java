package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;

/**
 * A service of any runtime that shows whether it was disturbed. It has a health check, a secret, a file in its volume
 * and a file in its writable layer. For a process, both files are in the project's directory.
 */
record CanaryService(TestBox box, String runtime, ProcessId process) {
    private static final String SERVICE = """
            command: [sh, -c, "mkdir -p data; echo started; echo $$REEVE_RUN_ID >>data/runs; exec sleep 3600"]
            healthcheck: {test: [CMD-SHELL, "echo >>probed"], interval: 500ms, timeout: 1m}
            """;

    /** Starts the service. {@code keys} are added to its definition. */
    static CanaryService up(TestBox box, String runtime, String keys) {
        if (runtime.equals("microvm")) {
            TestKernel.isolateWithKernel(box);
        } else if (runtime.equals("container")) {
            TestImages.isolateWithImage(box);
        }
        String image = runtime.equals("process") ? "" : """
                image: box
                runtime: %s
                init: true
                working_dir: /work
                mem_limit: 128m
                volumes: ["data:/work/data"]
                """.formatted(runtime);
        box.shell("printf hunter2 | \"$0\" secret set key");
        box.up(
                "web:\n" + (SERVICE + image + keys).indent(2),
                "secrets: {key: {external: true}}\n" + (image.isEmpty() ? "" : "volumes: {data: }"));
        box.execIn("web", "echo kept >layer; echo kept >data/file");
        return new CanaryService(box, runtime, box.process("web"));
    }

    /** Checks that the same run continues, with all its files and its log, and that an agent probes it. */
    void expectUntouchedAndSupervised() {
        assertThat(box.process("web")).isEqualTo(process);
        eventually(() -> assertThat(box.service("web").get("health").asString()).isEqualTo("healthy"));
        assertThat(box.service("web").get("runtime").asString()).isEqualTo(runtime);
        assertThat(box.execIn("web", "cat layer data/file; wc -l <data/runs; rm probed"))
                .isEqualTo("kept\nkept\n1\n");
        eventually(() -> box.execIn("web", "test -e probed"));
        assertThat(box.logs("web")).isEqualTo("started\n");
    }
}
