package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Simulates power cuts. The home is on a loop device, and a copy of its file has only what the kernel has written out.
 */
class PowerCutTest extends EndToEnd {
    /** The long commit interval keeps the kernel from writing out data that Reeve forgot to sync. */
    private static final String MOUNT = "mount -o loop,commit=600 disk $REEVE_HOME";

    private static final String SERVICES = """
            web: {image: box, command: sleep 600, stop_signal: SIGKILL, secrets: [key], volumes: [data:/data]}
            job: {command: sleep 600}
            """;
    private static final String RESOURCES = "secrets: {key: {external: true}}\nvolumes: {data: }";

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @BeforeEach
    void makeDisk() {
        TestImages.isolate(box);
        box.shell("mkfs.ext4 -q disk 256M && mkdir $REEVE_HOME && " + MOUNT);
    }

    private void cutPowerAfter(String command) {
        box.shell("""
                set -e
                %s
                cp disk cut
                "$0" agent stop --stop-services
                umount --lazy $REEVE_HOME
                mv cut disk
                %s
                boot=$(mktemp -p .)
                cat /proc/sys/kernel/random/uuid >$boot
                mount --bind $boot /proc/sys/kernel/random/boot_id
                "$0" agent start""".formatted(command.replace("reeve ", "\"$0\" "), MOUNT));
    }

    @Test
    void anAcknowledgedUpSurvivesWithItsImageAndSecret() {
        box.manifest(SERVICES, RESOURCES);
        cutPowerAfter("reeve image load $IMAGES/box.tar; echo -n first | reeve secret set key; reeve up --no-wait");
        eventually(() -> assertThat(box.execIn("web", "cat /run/secrets/key")).isEqualTo("first"));
    }

    /** Each command gets a cut of its own, so that a later command's sync cannot hide a missing one. */
    @Test
    @Tag("lab")
    void everyKindOfAcknowledgedChangeSurvives() {
        cutPowerAfter("reeve image load $IMAGES/box.tar");
        assertThat(box.reeve("image ls").out()).contains("box");

        cutPowerAfter("reeve network create lasting");
        assertThat(box.reeve("network ls").out()).contains("lasting");

        cutPowerAfter("reeve volume create spare");
        assertThat(box.reeve("volume ls").out()).contains("spare");

        box.manifest(SERVICES, RESOURCES);
        cutPowerAfter("echo -n first | reeve secret set key; reeve up --no-wait");
        eventually(() -> assertThat(box.execIn("web", "cat /run/secrets/key")).isEqualTo("first"));

        cutPowerAfter("echo -n second | reeve secret set --no-wait key");
        eventually(() -> assertThat(box.execIn("web", "cat /run/secrets/key")).isEqualTo("second"));

        box.execIn("web", "echo kept >/data/file");
        cutPowerAfter("reeve stop web; reeve volume snapshot shop_data before");
        assertThat(box.state("web")).isEqualTo("stopped");
        assertThat(box.reeve("volume ls").out()).contains("before");
        eventually(() -> assertThat(box.state("job")).isEqualTo("running"));

        cutPowerAfter(
                "rm $REEVE_HOME/state/volumes/shop_data/data/file; reeve volume restore shop_data --snapshot before");
        box.reeve("start web");
        assertThat(box.execIn("web", "cat /data/file")).isEqualTo("kept\n");

        cutPowerAfter("reeve down; reeve network rm lasting");
        assertThat(box.reeve("status --all --json").json().get("services")).isEmpty();
        assertThat(box.reeve("network ls").out()).doesNotContain("lasting");
    }
}
