package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs without root, where file ownership and conversions are most likely to go wrong. */
@Tag("lab")
class MicrovmVolumesTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @Test
    void aVolumeIsCarriedOverHasOneWriterIsCopiedWhileInUseAndGrows() {
        TestKernel.isolateWithKernel(box);
        String service =
                "web: {image: box, command: httpd -f -h /data, stop_signal: SIGKILL, mem_limit: 128m, ports: ['8080:80'], volumes: [data:/data]}";
        box.up(service, "volumes: {data: {driver_opts: {size: 64m}}}");
        box.execIn(
                "web",
                "cd /data; echo one >file; ln file twin; ln -s /etc/passwd link; mkdir -m 1750 $(printf %0120d 0); mkfifo pipe; echo a >holes; truncate -s 3G holes; echo b >>holes; truncate -s 5G holes; chown -h 70:71 file link .; chmod 751 .");
        String listing =
                "cd /data; stat -c '%N %u:%g %a %F' . *; stat -c '%h %Y' file; cat file; stat -c %s holes; head -c2 holes; dd if=holes bs=2 skip=$((3 << 29)) count=1 2>/dev/null";
        String first = box.execIn("web", listing);

        box.reeve("up --runtime microvm");

        assertThat(box.execIn("web", listing)).isEqualTo(first);
        eventually(() -> assertThat(
                        box.shell("busybox wget -qO- 127.0.0.1:8080/file").out())
                .isEqualTo("one\n"));
        assertThat(box.service("web").at("/microvm/volumes/0/volume").asString())
                .isEqualTo("shop_data");
        assertThat(box.startReeve("run --runtime microvm web true").exits(1).err())
                .contains("has only one writer");
        assertThat(box.startReeve("run web true").exits(1).err()).contains("has only one writer");

        box.execIn("web", "echo unsynced >/data/late");
        assertThat(box.reeve("volume snapshot shop_data live").err()).isEmpty();
        box.execIn("web", "rm /data/late /data/twin");
        box.reeve("volume backup shop_data live.tar --snapshot live");
        assertThat(box.directory.resolve("live.tar").toFile().length()).isLessThan(1 << 20);
        box.reeve("stop");
        box.reeve("volume restore shop_data live.tar");
        box.reeve("up");
        assertThat(box.execIn("web", "cat /data/late; rm /data/late; " + listing))
                .isEqualTo("unsynced\n" + first);

        box.reeve("stop");
        box.reeve("volume restore shop_data --snapshot live");
        box.manifest(service, "volumes: {data: {driver_opts: {size: 8g}}}");
        box.reeve("up --runtime microvm");
        assertThat(box.execIn("web", "cat /data/late; df -m /data | awk 'END {print ($2 > 7500)}'"))
                .isEqualTo("unsynced\n1\n");

        box.execIn("web", "echo synced >/data/last; sync");
        TestBox.kill(TestKernel.vmmOf(box, "web"));
        box.manifest(service.replace("data:/data", "data:/data:ro"), "volumes: {data: }");
        box.reeve("up --runtime microvm");
        assertThat(box.execIn("web", "cat /data/last"))
                .as("from its writer's journal")
                .isEqualTo("synced\n");
        box.reeve("down --volumes");
        box.reeve("image prune --all");
        assertThat(box.shell("find $REEVE_HOME/state/{volumes,images,containers} -mindepth 2")
                        .out())
                .isEmpty();

        String blanks = "find $REEVE_HOME/state/microvm -name 'blank-*'";
        assertThat(box.shell(blanks).out()).hasLineCount(1);
        box.stopAgent();
        box.writeSettings(TestKernel.settings("vmm: emulation, scratch_size: 1g"));
        box.reeve("agent start");
        assertThat(box.shell(blanks).out()).as("one of another size").isEmpty();
    }
}
