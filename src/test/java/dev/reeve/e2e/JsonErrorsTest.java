package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Failures with {@code --json}, wherever the command runs. {@code ErrorCodesTest} covers every command's parsing. */
class JsonErrorsTest extends EndToEnd {
    @Test
    void commandsAgreeOnAnUnknownProject() {
        fails("status -p shpo", 1, "agent_unreachable");
        box.manifest("web: {command: sleep 600}");
        box.reeve("up -p shop");

        for (String command : List.of("start", "stop", "restart", "kill", "logs", "status", "status web", "events")) {
            assertThat(fails(command + " -p shpo", 1, "unknown_project")
                            .get("message")
                            .asString())
                    .isEqualTo("Project shpo is not up. Did you mean 'shop'?");
        }
        fails("status wbe -p shop", 2, "unknown_service");
        assertThat(box.reeve("down -p shpo").err()).contains("Did you mean 'shop'?");

        for (String command : List.of("down", "down", "logs", "status", "events")) {
            assertThat(box.reeve(command + " -p shop --json").jsonLines()).noneMatch(line -> line.has("code"));
        }
    }

    @Test
    void aFailedChangeKeepsItsResult() {
        box.manifest("""
                db: {command: sleep 600}
                web: {command: sleep 600, depends_on: [db]}
                broken: {command: exit 3, restart: no}
                """);

        JsonNode failed = fails("up", 1, "service_failed");
        assertThat(failed.get("ok").asBoolean()).isFalse();
        assertThat(failed.at("/failures/0/name").asString()).isEqualTo("broken");

        box.reeve("start web");
        assertThat(fails("stop db", 1, "conflict").at("/dependents/0").asString())
                .isEqualTo("web");
        box.manifest("web: {comand: a}");
        assertThat(fails("up", 2, "invalid_manifest").get("problems")).isNotEmpty();
    }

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
    void aFleetReportsTheSameCodes() {
        int port = TestBox.freePort();
        String server = " --server 127.0.0.1:" + port;
        box.reeve("server init");
        fails("server status --port " + port, 1, "not_running");
        fails("ls" + server, 1, "server_unreachable");

        box.reeve("server start --bind 127.0.0.1 --port " + port);
        try {
            for (String command : List.of("stop", "logs", "status", "events")) {
                fails(command + " -p shpo" + server, 1, "unknown_project");
            }
        } finally {
            box.reeve("server stop --port " + port);
        }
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
        TestProcess job = box.startReeve("logs --follow --json");
        eventually(() -> assertThat(job.out()).contains("hello"));
        return job;
    }

    private JsonNode fails(String command, int exitCode, String code) {
        TestProcess job = box.startReeve(command + " --json").exits(exitCode);
        assertThat(job.jsonLines()).as(command).hasSize(1);
        assertThat(codeOf(job)).as(command).isEqualTo(code);
        return job.json();
    }

    private static String codeOf(TestProcess job) {
        return job.jsonLines().getLast().get("code").asString();
    }
}
