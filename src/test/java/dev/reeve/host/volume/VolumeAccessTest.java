package dev.reeve.host.volume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.value.ByteSize;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.spec.Mount;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VolumeAccessTest {
    private static final InstanceId ID = new InstanceId("shop", "db", 1);
    private static final String NAME = "shop_data";
    private static final Mount.Volume MOUNT =
            new Mount.Volume(new Mount.Named("data", NAME, false), "/data", false, true);

    @TempDir
    Path directory;

    private final List<Volumes.Use> uses = new ArrayList<>();
    private Volumes volumes;
    private VolumeAccess access;

    @BeforeEach
    void createHome() {
        volumes = VolumeFixture.in(directory).volumes();
        access = new VolumeAccess(volumes, () -> uses);
    }

    private void createDisk() throws Exception {
        volumes.create(NAME, "shop", false);
        Files.delete(volumes.data(NAME));
        Files.write(volumes.data(NAME), new byte[4096]);
    }

    private VolumeAccess.Holder attach(String run, boolean writes) throws Exception {
        Path runDirectory = Files.createDirectories(directory.resolve(run));
        var holder = new VolumeAccess.Holder(run, "shop/" + run, writes, runDirectory.toString(), "/data");
        assertThat(access.attach(ID, MOUNT, holder, false, Optional::empty)).isEqualTo(volumes.data(NAME));
        return holder;
    }

    @Test
    void aProjectAdoptsAVolumeThatWasCreatedByHandUnlessItIsExternal() throws Exception {
        volumes.create(NAME, "", false);
        volumes.create("shared", "", false);

        access.open(ID, MOUNT, false, Optional::empty);
        access.open(ID, external("shared"), false, Optional::empty);

        assertThat(volumes.list(List::of))
                .map(info -> info.name() + " " + info.project())
                .containsExactlyInAnyOrder("shop_data shop", "shared null");
    }

    @Test
    void aMissingExternalVolumeIsNotCreated() {
        assertThatThrownBy(() -> access.open(ID, external("shared"), false, Optional::empty))
                .hasMessageContaining("reeve volume create shared");
        assertThat(volumes.exists("shared")).isFalse();
    }

    private static Mount.Volume external(String name) {
        return new Mount.Volume(new Mount.Named(name, name, true), "/data", false, true);
    }

    @Test
    void readersShareADiskAndExcludeAWriter() throws Exception {
        createDisk();
        VolumeAccess.Holder first = attach("first", false);
        VolumeAccess.Holder second = attach("second", false);

        assertThatThrownBy(() -> attach("writer", true)).hasMessageContainingAll("shop/first", "shop/second");
        assertThat(access.holders(NAME)).containsExactlyInAnyOrder(first, second);
    }

    @Test
    void aWriterExcludesAllOtherRunsUntilItDetaches() throws Exception {
        createDisk();
        attach("writer", true);

        assertThatThrownBy(() -> attach("reader", false)).hasMessageContaining("shop/writer");
        assertThatThrownBy(() -> attach("other", true)).hasMessageContaining("shop/writer");
        assertThatThrownBy(() -> access.open(ID, MOUNT, false, Optional::empty)).hasMessageContaining("shop/writer");
        attach("writer", true);

        access.detach("writer", List.of(NAME));

        VolumeAccess.Holder next = attach("other", true);
        assertThat(access.holders(NAME)).containsExactly(next);
    }

    @Test
    void aHolderIsIgnoredOnceItsRunDirectoryIsGone() throws Exception {
        createDisk();
        attach("crashed", true);
        Files.delete(directory.resolve("crashed"));

        VolumeAccess.Holder next = attach("next", true);

        assertThat(access.holders(NAME)).containsExactly(next);
    }

    @Test
    void aDirectoryIsNotConvertedWhileAContainerUsesIt() throws Exception {
        volumes.create(NAME, "shop", false);
        uses.add(new Volumes.Use("shop/web", NAME, false, true));

        assertThatThrownBy(() -> attach("guest", true)).hasMessageContaining("shop/web, a container");
        assertThat(volumes.data(NAME)).isDirectory();
    }

    @Test
    void aDiskGrowsToTheRequestedSizeAndNeverShrinks() throws Exception {
        createDisk();
        VolumeAccess.Holder holder = attach("guest", true);

        for (long size : new long[] {8192, 1024}) {
            access.attach(
                    ID,
                    new Mount.Volume(MOUNT.source(), "/data", false, true, new ByteSize(size)),
                    holder,
                    false,
                    Optional::empty);
            assertThat(volumes.data(NAME)).hasSize(8192);
        }
    }
}
