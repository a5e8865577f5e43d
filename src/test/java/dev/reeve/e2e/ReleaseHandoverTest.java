package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The last release starts a service, and this build adopts it. */
@Tag("lab")
@ParameterizedClass
@MethodSource("runtimes")
class ReleaseHandoverTest extends EndToEnd {
    @Parameter(0)
    String runtime;

    @Parameter(1)
    TestUser who;

    static List<Arguments> runtimes() {
        return List.of(
                Arguments.of("process", TestUser.ROOT),
                Arguments.of("process", TestUser.PLAIN_USER),
                Arguments.of("container", TestUser.ROOT),
                Arguments.of("container", TestUser.PLAIN_USER));
    }

    @Override
    protected TestUser user() {
        return who;
    }

    @Test
    void whatTheReleaseRunsIsAdoptedUntouchedAndCanThenBeRestartedAndRemoved() {
        Path current = box.launcher;
        CanaryService web;
        ProcessId oldAgent;
        try {
            box.launcher = ReleasedBuild.client();
            web = CanaryService.up(box, runtime, "secrets: [key]");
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

        TestBox.signal(box.shim("web"), "TERM");
        eventually(() -> assertThat(web.process().isAlive()).isFalse());
        eventually(() -> assertThat(box.state("web")).isEqualTo("running"));
        assertThat(box.execIn("web", "cat layer data/file $REEVE_SECRETS_DIR/key"))
                .as("its next run, which is this build's")
                .isEqualTo("kept\nkept\nhunter2");

        expectToResolveNames();

        box.reeve("down -v");
        assertThat(box.reeve("volume ls").out()).doesNotContain("shop_data");
    }

    private void expectToResolveNames() {
        if (!runtime.equals("process")) {
            assertThat(box.execIn("web", "nslookup -type=a web.")).contains("Name:");
        }
    }
}
