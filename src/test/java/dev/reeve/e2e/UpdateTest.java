package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class UpdateTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    /** Writes the manifest for a version. A replica is ready once a file named after its version and number exists. */
    private void version(String name) {
        box.manifest("""
                web:
                  command: 'echo $$V >v$$REEVE_REPLICA; echo "this is $$V"; exec sleep 600'
                  environment: {V: %s}
                  scale: 3
                  start_timeout: %s
                  healthcheck: {test: 'test -e $$V-$$REEVE_REPLICA', start_interval: 50ms}
                  deploy: {update_config: {monitor: 100ms}}
                """.formatted(name, name.equals("bad") ? "2s" : "60s"));
    }

    private String versions() {
        return (box.read("v1") + box.read("v2") + box.read("v3"))
                .replace('\n', ' ')
                .strip();
    }

    @Test
    void anUpdateOutlivesItsCommandAndItsAgentAndOneThatNeverGetsReadyIsUndone() {
        box.shell("touch old-1 old-2 old-3 new-1 bad-1");
        version("old");
        box.reeve("up");

        version("new");
        TestProcess up = box.startReeve("up");
        eventually(() -> assertThat(versions()).isEqualTo("new new old"));
        up.kill();
        TestBox.kill(box.agent());
        assertThat(box.reeve("status").out())
                .containsPattern("web#2 +starting .*\nweb#3 +running .*waits for its turn");
        assertThat(versions()).isEqualTo("new new old");
        box.shell("touch new-2 new-3");
        eventually(() -> assertThat(box.events()).contains("web update complete"));
        assertThat(versions()).isEqualTo("new new new");

        int untouched = box.services().getLast().get("pid").asInt();
        version("bad");
        assertThat(box.startReeve("up").exits(1).err())
                .contains(
                        "error: web#2 was not ready within 2s", "so the update was rolled back\n  | this is bad\nSee");
        assertThat(versions()).isEqualTo("new new new");
        assertThat(box.services())
                .allMatch(replica -> replica.get("health").asString().equals("healthy"));
        assertThat(box.services().getLast().get("pid").asInt()).isEqualTo(untouched);
        assertThat(box.reeve("status").out()).contains("its new version was not ready");
        assertThat(box.reeve("metrics").out()).contains("reeve_updates_total{outcome=\"rolled_back\"} 1");
    }
}
