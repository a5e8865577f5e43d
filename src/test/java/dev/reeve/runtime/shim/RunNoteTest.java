package dev.reeve.runtime.shim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.linux.Cgroup;
import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RunNoteTest {
    private static final Cgroup OWN = new Cgroup(Path.of("/sys/fs/cgroup/reeve-1/run.shop.web.10"));

    @ParameterizedTest
    @ValueSource(strings = {"name=run.shop.web.10", "older=note"})
    void oneThatIsCutShortNamesItsOwnCgroupOrNone(String name) {
        String whole = String.join("\0", "run=1", name, "cgroup=" + OWN.folder(), "files=", "stop_signal=15");

        for (int length = 0; length < whole.length(); length++) {
            assertThat(RunNote.parse(whole.substring(0, length)).cgroups().all())
                    .isSubsetOf(OWN);
        }
        assertThat(RunNote.parse(whole).cgroups().all()).containsExactly(OWN);
    }
}
