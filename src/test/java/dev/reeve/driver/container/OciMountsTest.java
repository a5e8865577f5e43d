package dev.reeve.driver.container;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.driver.TestHost;
import dev.reeve.host.shim.MountStep;
import dev.reeve.host.shim.MountStep.Kind;
import dev.reeve.host.shim.RunCgroups;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OciMountsTest {
    @TempDir
    Path directory;

    private OciMounts mounts(String keys, TunAccess tun) {
        return new OciMounts(
                TestHost.service("image: box, " + keys).requireContainer().privileges(), tun, directory);
    }

    private static List<String> options(OciMounts mounts, String target) {
        return mounts.list().stream()
                .filter(mount -> mount.get("destination").equals(target))
                .flatMap(mount -> ((List<?>) mount.get("options")).stream())
                .map(String::valueOf)
                .toList();
    }

    @Test
    void systemMountsForbidDevicesAndComeBeforeTheirChildren() throws IOException {
        OciMounts mounts = mounts("shm_size: 1m", TunAccess.NONE);
        mounts.addSystem(RunCgroups.NONE, true, true);

        assertThat(mounts.list())
                .extracting(mount -> mount.get("destination"))
                .containsSubsequence("/dev", "/dev/null", "/dev/pts");
        assertThat(options(mounts, "/dev")).containsExactly("nosuid", "nodev", "mode=755", "size=65536k");
        assertThat(options(mounts, "/dev/shm")).contains("nodev", "size=1048576");
        assertThat(options(mounts, "/dev/pts")).contains("newinstance", "gid=5");
        assertThat(options(mounts, "/sys")).containsExactly("nosuid", "noexec", "nodev", "ro");
    }

    @Test
    void aContainerThatCreatesItsTunDeviceGetsAWorkingDev() throws IOException {
        OciMounts mounts = mounts("cap_add: [NET_ADMIN]", TunAccess.OWN_NODE);
        mounts.addSystem(RunCgroups.NONE, true, false);

        assertThat(options(mounts, "/dev")).contains("dev").doesNotContain("nodev");
    }

    @Test
    void theShimRestrictsEveryMountBelowABoundDirectory() {
        OciMounts mounts = mounts("", TunAccess.NONE);
        mounts.bind(directory, "/data", true);
        Path staged = directory.resolve("bind-0");

        assertThat(mounts.staging())
                .containsExactly(
                        new MountStep(Kind.BIND, directory.toString(), staged),
                        new MountStep(Kind.READ_ONLY, "", staged),
                        new MountStep(Kind.NODEV, "", staged));
        assertThat(mounts.list().getFirst()).containsEntry("source", staged.toString());
        assertThat(options(mounts, "/data")).contains("ro", "nodev");
    }

    @Test
    void aRegularFileIsNotAcceptedAsADevice() throws IOException {
        Path file = Files.createFile(directory.resolve("plain"));
        OciMounts mounts = mounts("devices: ['" + file + ":/dev/plain']", TunAccess.NONE);

        assertThatThrownBy(() -> mounts.addSystem(RunCgroups.NONE, true, true)).hasMessage(file + " is not a device");
    }
}
