package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

class VolumesTest extends EndToEnd {
    @AsBothUsers
    void dataIsSeededKeptCopiedRestoredAndRemovedOnlyOnRequest() {
        TestImages.isolateWithImage(box);
        box.manifest("""
                web:
                  image: box
                  command: sleep 600
                  stop_signal: SIGKILL
                  network_mode: none
                  volumes: [home:/home/app, /tmp, "empty:/etc/ssl:nocopy", ./made:/made, shared:/shared]
                """, "volumes: {home: , empty: , shared: {external: true}}");
        assertThat(box.startReeve("up").exits(1).err()).contains("reeve volume create shared");
        box.reeve("volume create shared");
        box.reeve("up");
        assertThat(box.execIn("web", """
                        stat -c '%u %a' /home/app /tmp /made
                        cd /home/app; echo one >file; ln file twin; ln -s /etc/passwd link; chown -h 70:71 file link; chmod 700 .
                        echo anonymous >/tmp/note""")).isEqualTo("1000 755\n0 1777\n0 755\n");
        String listing = "cd /home/app; stat -c '%N %u:%g %a %h' . *; cat file";
        String first = box.execIn("web", listing);

        assertThat(box.reeve("volume snapshot shop_home first --live").err()).contains("shop/web could write");
        box.reeve("volume backup shop_home home.tar.gz --live");
        box.execIn("web", "echo two >/home/app/file");
        assertThat(box.startReeve("volume rm shop_home").exits(1).err()).contains("in use by shop/web");
        assertThat(box.startReeve("volume restore shop_home --snapshot first")
                        .exits(1)
                        .err())
                .contains("Stop that first");
        box.reeve("down");

        box.shell("zcat home.tar.gz | head -c 1536 >cut.tar");
        box.startReeve("volume restore shop_home cut.tar").exits(1);
        box.reeve("up");
        assertThat(box.execIn("web", "cat /home/app/file /tmp/note")).isEqualTo("two\nanonymous\n");

        box.reeve("stop");
        box.shell("sed -i 's/\"filling\":false/\"filling\":true/' $REEVE_HOME/state/volumes/shop_home/volume.json");
        String replaced = box.reeve("volume restore shop_home home.tar.gz --json")
                .json()
                .get("snapshot")
                .asString();
        box.shell("\"$0\" volume backup shop_home --snapshot " + replaced + " | \"$0\" volume restore shared");
        box.reeve("start");
        assertThat(box.execIn("web", listing + " /shared/file"))
                .as("an unfinished copy of the image's files is given up")
                .isEqualTo(first + "two\n");

        box.execIn("web", "rm /home/app/*");
        box.reeve("stop");
        box.reeve("volume restore shop_home --snapshot first");
        box.reeve("volume rm shop_home --snapshot first");
        box.reeve("start");
        assertThat(box.execIn("web", listing)).isEqualTo(first);

        box.reeve("down --volumes");
        assertThat(box.reeve("volume ls --json").json().findValuesAsString("name"))
                .containsExactly("shared");
        box.reeve("volume rm shared");
        assertThat(box.shell("find $REEVE_HOME/state/volumes -mindepth 2").out())
                .isEmpty();
    }
}
