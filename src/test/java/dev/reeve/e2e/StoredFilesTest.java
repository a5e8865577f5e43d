package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.testing.TestFiles;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Opens files that a real agent wrote. Never edit them: a later format gets new fixtures. */
class StoredFilesTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @Test
    void imagesVolumesAndContainersOfTheReleaseOpenWholeAndANewerOneIsRefused() {
        TestImages.isolate(box);
        Path fixtures = Checkout.SOURCES.resolve("src/test/resources/dev/reeve/stored");
        TestFiles.list(fixtures).forEach(file -> box.write(file.getFileName().toString(), TestFiles.read(file)));
        box.shell("""
                set -e
                state=$REEVE_HOME/state
                mkdir -p $state/{images,volumes/shop_data/data,containers/run.shop.web.1}
                cp index.json $state/images; cp volume.json $state/volumes/shop_data; cp container.json $state/containers/run.shop.web.1
                sed 's/"kept":false/"kept":true/g' networks.json >$state/networks.json
                "$0" agent start""");

        assertThat(box.reeve("image ls").out())
                .containsPattern("imgs:box .* shop/web")
                .contains("imgs:postgres");
        assertThat(box.reeve("volume ls").out()).containsPattern("shop_data .* shop/web");
        assertThat(box.reeve("network ls").out()).containsPattern("shop_back +bridge, internal +10.9.0.0/24");

        box.shell("sed -i 's/\"version\":1/\"version\":2/' $REEVE_HOME/state/volumes/shop_data/volume.json");
        assertThat(box.startReeve("volume ls").exits(1).err()).contains("from a newer Reeve");
    }
}
