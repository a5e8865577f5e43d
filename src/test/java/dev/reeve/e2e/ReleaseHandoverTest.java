package dev.reeve.e2e;

import static dev.reeve.e2e.Sandbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The last release starts a service, and this build adopts it. */
@ParameterizedClass
@MethodSource("runtimes")
class ReleaseHandoverTest extends EndToEnd {
    @Parameter(0)
    String runtime;

    @Parameter(1)
    Who who;

    static List<Arguments> runtimes() {
        return List.of(
                Arguments.of("process", Who.ROOT),
                Arguments.of("process", Who.PLAIN_USER),
                Arguments.of("container", Who.ROOT),
                Arguments.of("container", Who.PLAIN_USER));
    }

    @Override
    protected Who who() {
        return who;
    }

    @Test
    void whatTheReleaseRunsIsAdoptedUntouchedAndCanThenBeRestartedAndRemoved() {
        Path current = box.launcher;
        Witness web;
        ProcessId oldAgent;
        try {
            box.launcher = Release.client();
            web = Witness.up(box, runtime, "secrets: [key]");
            oldAgent = box.agent();
        } finally {
            box.launcher = current;
        }

        assertThat(box.reeve("up").err()).contains("Replaced the agent");

        assertThat(oldAgent.isAlive()).isFalse();
        web.expectUntouchedAndSupervised();
        expectToResolveNames();
        assertThat(box.reeve("up --dry-run --json").json().at("/plan/0/action").asString())
                .isEqualTo("keep");
        assertThat(box.reeve("status --json").json().get("alerts"))
                .noneMatch(alert -> alert.asString().contains("store"));

        Sandbox.signal(box.shim("web"), "TERM");
        eventually(() -> assertThat(web.process().isAlive()).isFalse());
        eventually(() -> assertThat(box.state("web")).isEqualTo("running"));
        assertThat(box.inside("web", "cat layer data/file $REEVE_SECRETS_DIR/key"))
                .as("its next run, which is this build's")
                .isEqualTo("kept\nkept\nhunter2");

        expectToResolveNames();

        box.reeve("down -v");
        assertThat(box.reeve("volume ls").out()).doesNotContain("shop_data");
    }

    private void expectToResolveNames() {
        if (!runtime.equals("process")) {
            assertThat(box.inside("web", "nslookup -type=a web.")).contains("Name:");
        }
    }
}
