package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** Checks that a container keeps its layer, volume, image and network, whichever of the agent's files are lost. */
class LostStateFilesTest extends EndToEnd {
    private void damageState(String script) {
        box.stopAgent();
        box.shell("set -e; cd \"$REEVE_HOME/state\"; " + script);
    }

    private String addresses() {
        return box.execIn("web", "ip -o -4 address; nslookup -type=a web. | grep -A1 Name");
    }

    @Test
    void withoutTheStoreOrItsCopyUpAdoptsARunningContainer() {
        CanaryService web = CanaryService.up(box, "container", "");
        String addresses = addresses();
        damageState("rm -r agent.db* recovery");

        box.reeve("agent repair");
        box.reeve("image prune --all");

        assertThat(box.startReeve("volume rm shop_data").exits(1).err()).contains("in use");
        box.reeve("up");
        web.expectUntouchedAndSupervised();
        assertThat(addresses()).isEqualTo(addresses);
        box.reeve("down -v");
        assertThat(box.reeve("volume ls").out()).doesNotContain("shop_data");
    }

    @AsBothUsers
    void theOtherStateFilesAreRestoredOrNotNeeded() {
        CanaryService web = CanaryService.up(box, "container", "");
        String addresses = addresses();
        String images = box.reeve("image ls --json").json().findValue("names").toString();
        damageState(
                "rm networks.json volumes/shop_data/volume.json; echo junk | tee images/index.json containers/run.*/container.json");

        box.reeve("up");

        web.expectUntouchedAndSupervised();
        box.reeve("run --no-deps web true");
        assertThat(addresses()).isEqualTo(addresses);
        assertThat(box.reeve("image ls --json").out()).contains(images.substring(2, images.length() - 2));
        assertThat(box.reeve("volume ls").out()).containsPattern("shop_data .* shop/web");
        box.reeve("restart");
        assertThat(box.execIn("web", "cat layer data/file")).isEqualTo("kept\nkept\n");

        box.shell("cp $REEVE_HOME/state/networks.json older.json");
        box.reeve("restart");
        addresses = addresses();
        damageState("cp " + box.directory.resolve("older.json")
                + " networks.json; echo '{\"version\":1,\"images\":[]}' >images/index.json");
        box.reeve("up");
        box.reeve("run --no-deps web true");
        assertThat(addresses()).as("after older files were put back").isEqualTo(addresses);
    }

    @AsBothUsers
    void losingTheIndexesAndTheirCopiesRemovesNothingThatTheyListed() {
        CanaryService web = CanaryService.up(box, "container", "");
        String addresses = addresses();
        String files = "ls $REEVE_HOME/state/images/{blobs,roots}";
        String before = box.shell(files).out();
        damageState("rm networks.json* images/index.json*");

        box.reeve("agent start");
        box.reeve("image prune");

        assertThat(box.shell(files).out()).isEqualTo(before);
        box.shell("\"$0\" image load <$IMAGES/box.tar");
        assertThat(box.startReeve("run --no-deps web true").awaitExit().err()).contains("copy are lost");
        assertThat(box.reeve("status").err())
                .contains("networks.json and its copy are lost", "index of images was lost");
        web.expectUntouchedAndSupervised();
        assertThat(addresses()).isEqualTo(addresses);

        box.reeve("restart");
        eventually(() -> assertThat(box.reeve("status").err()).doesNotContain("networks.json"));
        assertThat(box.execIn("web", "cat layer; nslookup -type=a web.")).contains("kept", "Name");
        box.reeve("down");
        box.reeve("image prune --all");
        assertThat(box.shell(files).out()).doesNotContainPattern("\\p{XDigit}{32}");
    }
}
