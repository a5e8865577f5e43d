package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** The failures with {@code --json} that need a thin client or ssh. {@code JsonFailuresTest} covers the others. */
class JsonErrorsTest extends EndToEnd {

    @Test
    void aStreamEndsWithTheReasonWhyItWasCutOff() {
        box.up("web: {command: echo hello; sleep 600}");

        TestProcess interrupted = follow();
        TestBox.signal(interrupted.id(), "INT");
        assertThat(codeOf(interrupted.exits(130))).isEqualTo("interrupted");

        TestProcess abandoned = follow();
        box.crashAgent();
        assertThat(codeOf(abandoned.exits(1))).isEqualTo("connection_lost");
    }

    @Test
    void sshFailuresAreReportedAndRemoteErrorsPassThrough() {
        assertThat(throughSsh("exit 255", 255)).isEqualTo("host_unreachable");
        assertThat(throughSsh("echo no reeve >&2; exit 1", 1)).isEqualTo("failed");
        assertThat(throughSsh("echo '{\"code\":\"conflict\"}'; exit 1", 1)).isEqualTo("conflict");
    }

    private String throughSsh(String fakeSsh, int exitCode) {
        box.write("ssh", "#!/bin/sh\n" + fakeSsh + "\n");
        TestProcess job =
                box.shell("chmod +x ssh || exit; PATH=$PWD:$PATH \"$0\" -H fake ls --json; test $? = " + exitCode);
        assertThat(job.jsonLines()).hasSize(1);
        return codeOf(job);
    }

    private TestProcess follow() {
        // A suite that was started in the background ignores SIGINT, and its commands would inherit that.
        TestProcess job =
                box.start("env", "--default-signal=INT", box.launcher.toString(), "logs", "--follow", "--json");
        eventually(() -> assertThat(job.out()).contains("hello"));
        return job;
    }

    private static String codeOf(TestProcess job) {
        return job.jsonLines().getLast().get("code").asString();
    }
}
