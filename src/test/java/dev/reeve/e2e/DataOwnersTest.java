package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Checks that data keeps its owner after {@code down}, and that only the owner can delete it. */
class DataOwnersTest extends EndToEnd {
    private static final String BOX = "image: box, command: sleep 600, stop_signal: SIGKILL, network_mode: none";
    private static final String PROD = "services: {db: {" + BOX + ", volumes: [data:/data]}}\nvolumes: {data: }";

    private TestProcess in(String directory, String arguments) {
        return box.start("bash", "-c", "cd " + directory + " && exec \"$0\" " + arguments, box.launcher.toString());
    }

    /** Writes the manifest as the test's user, who can then move it. */
    private void manifest(String directory, String text) {
        box.start("sh", "-ec", "mkdir -p $0; printf %s \"$1\" >$0/reeve.yaml", directory, text)
                .exits(0);
    }

    private List<String> volumes() {
        return box.reeve("volume ls --json").json().findValuesAsString("name");
    }

    @AsBothUsers
    void anotherDirectoryNeitherDeletesNorMountsAVolumeAndAMovedProjectKeepsIt() {
        TestImages.isolateWithImage(box);
        manifest("prod/app", PROD);
        manifest("toy/app", "services: {db: {command: sleep 600}}");
        manifest("twin/app", PROD);
        in("prod/app", "up").exits(0);
        in("prod/app", "exec db sh -c 'echo kept >/data/file'").exits(0);
        manifest("prod/app", PROD.replace("600", "601"));
        assertThat(in("prod/app", "up --dry-run").exits(0).out()).containsPattern("db +recreate +changed: command");
        in("prod/app", "down").exits(0);
        box.reeve("volume snapshot app_data first");
        box.stopAgent();

        for (String command : List.of("down -v", "down -v -p app", "up", "run db true")) {
            for (String directory : List.of("toy/app", "twin/app")) {
                assertThat(in(directory, command).exits(1).err())
                        .contains("belongs to " + box.directory.resolve("prod/app/reeve.yaml"), "app_data");
            }
        }
        assertThat(in("toy/app", "up --take-over --dry-run").exits(0).err()).contains("taking over the data of app");
        box.shell("mv prod moved");
        in("toy/app", "down -v").exits(1);
        in("toy/app", "up").exits(1);
        assertThat(in("moved/app", "up").exits(0).err()).contains("taking over the data of app");
        assertThat(in("moved/app", "exec db cat /data/file").exits(0).out()).isEqualTo("kept\n");

        assertThat(in("moved/app", "down -v").exits(0).out()).isEqualTo("""
                logs of db.1: deleted
                volume app_data: deleted
                snapshot app_data/first: deleted
                app: down
                """);
        assertThat(volumes()).isEmpty();
        in("toy/app", "up").exits(0);
    }

    @Test
    void anUnrelatedManifestDoesNotStopAProjectThatWasMovedOrIsUnmanaged() {
        manifest("prod/app", "services: {web: {command: sleep 600, working_dir: /}}");
        manifest("toy/app", "services: {toy: {command: sleep 600}}");
        in("prod/app", "up").exits(0);
        box.shell("mv prod moved");

        assertThat(in("toy/app", "down").exits(1).err()).contains("belongs to");
        box.stopAgent();
        box.shell("rm -r $REEVE_HOME/state/agent.db* $REEVE_HOME/state/recovery");
        box.reeve("agent repair");
        assertThat(in("toy/app", "down -v").exits(1).err()).contains("none of its services (web)");

        assertThat(in("moved/app", "down").exits(0).out()).isEqualTo("app: down\n");
    }

    @Test
    @Tag("lab")
    void onlyAMatchingManifestCanClaimDataThatTheReleaseStored() {
        Path current = box.launcher;
        box.launcher = ReleasedBuild.client();
        TestImages.isolateWithImage(box);
        manifest("prod/app", PROD);
        manifest("toy/app", "services: {db: {command: sleep 600}}");
        in("prod/app", "up").exits(0);
        in("prod/app", "down").exits(0);
        box.up("web: {command: sleep 600}\nold: {command: sleep 600}");
        ProcessId old = box.process("old");
        box.launcher = current;

        assertThat(box.up("web: {command: sleep 600}").err()).contains("old: not removed", "not on record");
        assertThat(box.process("old")).isEqualTo(old);

        assertThat(in("toy/app", "down -v").exits(1).err()).contains("no owner on record");
        in("toy/app", "up").exits(1);
        assertThat(volumes()).containsExactly("app_data");
        assertThat(in("prod/app", "down -v --json")
                        .exits(0)
                        .json()
                        .get("deleted")
                        .findValuesAsString("name"))
                .contains("app_data");
    }

    @Test
    void theAgentFinishesADeletionAfterACrashAndUpWaitsForIt() {
        String command =
                "trap 'touch stopping; until test -e go; do sleep 0.05; done; exit' TERM; ls $$REEVE_DATA_DIR; touch $$REEVE_DATA_DIR/old ready; sleep 600 & wait";
        box.up(
                "web: {command: \"" + command
                        + "\", stop_grace_period: 10m, sandbox: {writable: [.]}, healthcheck: {test: test -e ready, interval: 100ms}}");
        TestProcess down = box.startReeve("down -v");
        eventually(() -> assertThat(box.directory.resolve("stopping")).exists());
        down.kill();
        TestBox.kill(box.agent());

        TestProcess up = box.startReeve("up");
        eventually(() -> assertThat(up.err()).contains("waiting for `down --volumes`"));
        box.shell("rm ready; touch go");
        up.exits(0);

        assertThat(box.logs("web")).doesNotContain("old");
        assertThat(box.home().resolve("state/data/shop/web.1/old")).exists();
        assertThat(box.events()).containsOnlyOnce("data directory of web.1 deleted");
    }

    @Test
    void projectsShareAVolumeOnlyOnPurposeAndThenNeitherDeletesItUnderTheOther() {
        TestImages.isolateWithImage(box);
        manifest("a_b", "services: {c: {" + BOX + ", volumes: [c:/data, /anonymous]}}\nvolumes: {c: }");
        in("a_b", "up").exits(0);
        manifest("a", "services: {b_c: {" + BOX + ", volumes: [/anonymous]}}");
        assertThat(in("a", "up").exits(1).err()).contains("would share anonymous volumes with project a_b");
        in("a_b", "down").exits(0);

        String sharing = "services: {web: {" + BOX + ", volumes: [b_c:/data]}}\nvolumes: {b_c: ";
        manifest("a", sharing + "}");
        for (String command : List.of("up", "run web true")) {
            assertThat(in("a", command).exits(1).err()).contains("would share the volume a_b_c with project a_b");
        }
        manifest("a", sharing + "{external: true, name: a_b_c}}");
        in("a", "up").exits(0);
        in("a", "down").exits(0);

        assertThat(in("a_b", "down -v").exits(0).out()).contains("volume a_b_c: kept, also used by a");
        box.reeve("volume snapshot a_b_c first");
        assertThat(box.reeve("volume rm a_b_c").out()).contains("a_b_c: removed", "snapshot first removed");
    }
}
