package dev.reeve.host.shim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.cgroup.Cgroup;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class LaunchRecordTest {
    private static final Cgroup OWN = new Cgroup(Path.of("/sys/fs/cgroup/reeve-1/run.shop.web.10"));

    @Test
    void aTruncatedRecordNamesItsOwnCgroupOrNone() {
        String whole = String.join(
                "\0", "run=1", "name=run.shop.web.10", "cgroup=" + OWN.directory(), "files=", "stop_signal=15");

        for (int length = 0; length < whole.length(); length++) {
            assertThat(LaunchRecord.parse(whole.substring(0, length)).cgroups().all())
                    .isSubsetOf(OWN);
        }
        assertThat(LaunchRecord.parse(whole).cgroups().all()).containsExactly(OWN);
    }
}
