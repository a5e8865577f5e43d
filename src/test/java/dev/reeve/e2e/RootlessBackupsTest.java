package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class RootlessBackupsTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @Test
    void withoutACgroupAVolumeInUseIsCopiedOnlyLive() {
        TestImages.isolateWithImage(box);
        BackupScenario scenario = new BackupScenario(box);
        scenario.up("");

        for (String command : new String[] {"volume snapshot shop_data", "volume backup shop_data data.tar"}) {
            assertThat(box.startReeve(command).exits(1).err())
                    .contains("shop/db", "no cgroup that can be frozen", "--live");
            assertThat(box.reeve(command + " --live").err()).contains("shop/db could write");
        }

        box.reeve("stop");
        assertThat(box.reeve("volume backup shop_data data.tar").err()).isEmpty();
        scenario.expectNoDrafts();
    }

    @Test
    void withADelegatedCgroupItsUsersAreFrozen() throws IOException {
        TestImages.isolate(box);
        BackupScenario scenario = new BackupScenario(box);
        Path cgroup = scenario.delegateCgroup();
        try {
            box.shell("\"$0\" image load <$IMAGES/box.tar");
            scenario.up("");
            box.execIn("db", "mkdir -m 700 /data/own; echo x >/data/own/file; chown -R 70:71 /data/own");

            scenario.pauseFrozen("volume backup shop_data data.tar").resume().exits(0);

            scenario.expectConsistent("data.tar");
            assertThat(box.shell("tar -tvf data.tar ./own/file").out()).contains(" 70/71 ");
            scenario.expectWriting();
            scenario.expectNoDrafts();
        } finally {
            box.reeve("agent stop --stop-services");
            box.prefix.clear();
            eventually(() -> assertThat(cgroup.toFile().delete() || Files.notExists(cgroup))
                    .isTrue());
        }
    }
}
