package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import org.junit.jupiter.api.Test;

/** {@link PlainUserStoppingTest} runs the same tests without cgroups. */
class StoppingTest extends SharedAgentFixture {
    private static final String ESCAPER =
            "web: {command: \"setsid sh -c 'env -i sleep 600 & echo $$! >escaped'; exec sleep 600\", restart: no}";

    @Test
    void nothingSurvivesAStop() {
        box.up(ESCAPER);
        ProcessId escaped = box.processIn("escaped");

        box.reeve("stop web");

        assertThat(escaped.isAlive()).isFalse();
        assertThat(box.state("web")).isEqualTo("stopped");
    }

    @Test
    void nothingSurvivesTheDeathOfTheMainProcess() {
        box.up(ESCAPER);
        ProcessId escaped = box.processIn("escaped");

        box.reeve("kill web");

        eventually(() -> assertThat(box.state("web")).isEqualTo("failed"));
        assertThat(escaped.isAlive()).isFalse();
        assertThat(box.service("web").get("exit_code").asInt()).isEqualTo(137);
    }

    @Test
    void aChildThatOutlivesItsWrapperGetsTheGracePeriod() {
        box.write("child", "trap 'sleep 2; echo released; exit' TERM; echo $$ >pid; while :; do sleep 0.1; done");
        box.up("web: {command: 'sh child & wait', stop_grace_period: 1m}");
        ProcessId child = box.processIn("pid");

        box.reeve("stop");

        assertThat(child.isAlive()).isFalse();
        assertThat(box.logs("web")).isEqualTo("released\n");
    }

    @Test
    void theStopSignalComesFirstAndSigkillAfterTheGracePeriod() {
        box.up("""
                web:
                  command: trap 'echo got it' USR1; trap 'echo hup' HUP; echo $$$$ >pid; while :; do sleep 0.05; done
                  stop_signal: USR1
                  stop_grace_period: 2s
                """);
        box.processIn("pid");
        box.reeve("kill -s HUP web");
        eventually(() -> assertThat(box.logs("web")).isEqualTo("hup\n"));

        box.reeve("stop");

        assertThat(box.logs("web")).isEqualTo("hup\ngot it\n");
        assertThat(box.service("web").get("reason").asString()).contains("outlasted its stop_grace_period");
        assertThat(box.service("web").get("exit_code").asInt()).isEqualTo(137);
    }

    @Test
    void anExitIsSeenWhileADescendantHoldsThePipe() {
        box.manifest(
                "web: {command: \"trap '' TERM; sleep 600 & echo $$! >pid; exit 7\", stop_grace_period: 10m, restart: no}");

        assertThat(box.startReeve("up").exits(1).err()).contains("web exited with code 7");

        assertThat(box.service("web").get("exit_code").asInt()).isEqualTo(7);
        TestBox.kill(box.processIn("pid"));
        eventually(() -> assertThat(box.state("web")).isEqualTo("failed"));
    }

    @Test
    void downInTheMiddleOfABootCancelsTheWaits() {
        box.manifest("""
                db: {command: sleep 600, healthcheck: {test: "echo $$$$ >probe; exec sleep 600", timeout: 10m}, start_timeout: 10m}
                web: {command: touch ran, depends_on: [db]}
                """);
        TestProcess up = box.startReeve("up");
        ProcessId probe = box.processIn("probe");

        box.reeve("down");

        assertThat(up.exits(1).err()).contains("was stopped by another command");
        eventually(() -> assertThat(probe.isAlive()).isFalse());
        assertThat(box.directory.resolve("ran")).doesNotExist();
    }
}
