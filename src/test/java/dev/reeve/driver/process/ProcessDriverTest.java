package dev.reeve.driver.process;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.Invocation;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.driver.RunContext;
import dev.reeve.driver.TestHost;
import dev.reeve.host.shim.ShimRequests;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProcessDriverTest {
    @Test
    void declaredSettingsOverrideDefaultsAndAnExecOverridesBoth(@TempDir Path directory) throws IOException {
        TestHost host = new TestHost(directory);
        ProcessDriver driver = new ProcessDriver(
                host.capabilities(), TestHost.FILE_LIMIT, project -> Map.of("DB", project, "A", "peer"));
        RunContext run = host.run("command: [serve], working_dir: " + directory
                + ", environment: {A: declared, B: declared}, ulimits: {nofile: 64}");
        Invocation exec = new Invocation(List.of("ls"), Map.of("B", "exec"), "logs", null);

        assertThat(driver.needsDirectory(run.spec())).isFalse();
        assertThat(ShimRequests.fields(driver.prepareExec(run, new ProcessId(8, 9), exec)))
                .contains("argument=ls", "working_dir=" + directory.resolve("logs"), "join=8:9")
                .contains(
                        "variable=DB=shop",
                        "variable=A=declared",
                        "variable=B=exec",
                        "variable=REEVE_REPLICA=2",
                        "variable=REEVE_RUN_ID=ab")
                .containsSubsequence("limit=7:1024:4096", "limit=7:64:64");
    }
}
