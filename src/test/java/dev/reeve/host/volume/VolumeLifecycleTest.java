package dev.reeve.host.volume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class VolumeLifecycleTest {
    private VolumeFixture fixture;
    private Volumes volumes;

    @BeforeEach
    void createHome(@TempDir Path directory) {
        fixture = VolumeFixture.in(directory);
        volumes = fixture.volumes();
    }

    @Test
    void creatingAnExistingVolumeKeepsItsDataAndItsProject() throws Exception {
        assertThat(volumes.create("shop_data", "shop", false)).isTrue();
        Path file = Files.writeString(volumes.data("shop_data").resolve("rows"), "kept");

        assertThat(volumes.create("shop_data", "blog", true)).isFalse();

        assertThat(file).hasContent("kept");
        assertThat(volumes.list(List::of))
                .singleElement()
                .returns("shop", info -> info.project())
                .returns(false, info -> info.anonymous());
    }

    @Test
    void aListingShowsEachVolumesFormatAndUsers() throws Exception {
        volumes.create("shop_data", "shop", false);
        volumes.create("disk", "", false);
        Files.delete(volumes.data("disk"));
        Files.createFile(volumes.data("disk"));

        var listed = volumes.list(() -> List.of(
                new Volumes.Use("shop/web", "shop_data", false, true),
                new Volumes.Use("shop/db", "shop_data", false, false),
                new Volumes.Use("shop/web", "shop_data", false, false)));

        assertThat(listed)
                .map(info -> info.name() + " " + info.project() + " " + info.format() + " " + info.usedBy())
                .containsExactlyInAnyOrder("disk null ext4 []", "shop_data shop folder [shop/db, shop/web]");
    }

    @Test
    void metadataInTheFirstFormatIsRead() throws Exception {
        volumes.create("old", "", false);
        Files.writeString(fixture.metadataFile("old"), """
                {"version":1,"project":"shop","anonymous":true,"created":"2025-01-02T03:04:05Z","filling":false}""");

        assertThat(volumes.list(List::of))
                .singleElement()
                .returns("shop", info -> info.project())
                .returns(true, info -> info.anonymous())
                .returns(Instant.parse("2025-01-02T03:04:05Z"), info -> info.created());
    }

    @Test
    void aVolumeWithLostOrDamagedMetadataBelongsToNoProject() throws Exception {
        volumes.create("lost", "shop", true);
        volumes.create("damaged", "shop", true);
        Files.delete(fixture.metadataFile("lost"));
        Files.writeString(fixture.metadataFile("damaged"), "{");

        assertThat(volumes.list(List::of)).hasSize(2).allMatch(info -> info.project() == null && !info.anonymous());
    }

    @Test
    void creatorsAreReportedByVolumeAndByProject() throws Exception {
        volumes.create("shop_data", "shop", false);
        volumes.create("shop_cache", "shop", true);
        volumes.create("blog_data", "blog", false);
        volumes.create("manual", "", false);
        volumes.create("newer", "shop", false);
        Files.writeString(fixture.metadataFile("newer"), "{\"version\":99}");
        VolumeCreators creators = new VolumeCreators(volumes, fixture.home());

        assertThat(creators.createdBy("shop")).isEqualTo(Map.of("shop_data", false, "shop_cache", true));
        assertThat(creators.of("blog_data")).contains("blog");
        assertThat(creators.of("manual")).isEmpty();
        assertThat(creators.of("newer")).isEmpty();
        assertThat(creators.of("missing")).isEmpty();
    }

    @Test
    void removalDeletesTheDataAndSnapshotsOfOnlyThatVolume() throws Exception {
        volumes.create("gone", "shop", false);
        volumes.create("kept", "shop", false);
        Files.writeString(volumes.data("gone").resolve("rows"), "data");
        Files.createDirectories(volumes.snapshots("gone").resolve("monday"));

        volumes.remove("gone", List::of);

        assertThat(fixture.home().state().resolve("volumes/gone")).doesNotExist();
        assertThat(fixture.home().state().resolve("volumes/.drafts")).isEmptyDirectory();
        assertThat(volumes.exists("kept")).isTrue();
    }

    @Test
    void aVolumeOfAStoppedServiceCannotBeRemoved() throws Exception {
        volumes.create("data", "shop", false);

        assertThatThrownBy(
                        () -> volumes.remove("data", () -> List.of(new Volumes.Use("shop/db", "data", false, false))))
                .hasMessageContaining("shop/db")
                .isInstanceOfSatisfying(
                        RefusedException.class,
                        refused -> assertThat(refused.code()).isEqualTo(ErrorCode.CONFLICT));
        assertThat(volumes.exists("data")).isTrue();
    }

    @Test
    void anUnknownNameSuggestsTheVolumeWithAProjectPrefix() throws Exception {
        volumes.create("shop_data", "shop", false);

        assertThatThrownBy(() -> volumes.remove("data", List::of))
                .hasMessageContaining("Did you mean 'shop_data'?")
                .isInstanceOfSatisfying(
                        RefusedException.class,
                        refused -> assertThat(refused.code()).isEqualTo(ErrorCode.NOT_FOUND));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "../outside", "a/b", ".drafts"})
    void invalidNamesAreRefused(String name) {
        assertThatThrownBy(() -> volumes.create(name, "", false)).isInstanceOf(InvalidValueException.class);
    }
}
