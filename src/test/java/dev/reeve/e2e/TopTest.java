package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import org.junit.jupiter.api.Test;

/** {@code reeve top} in a real terminal. */
class TopTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @Test
    void itShowsServicesAndTheirLogsAndAcceptsCommands() {
        box.write("said", "\033]0;title\007\033[2Jplain words\n");
        box.up(
                "db: {command: 'cat said; touch more; exec tail -f more'}\nweb: {command: 'echo from web; exec sleep 600', depends_on: [db]}");
        assertThat(box.startReeve("top").exits(2).err()).contains("needs a terminal");
        box.start("tmux", "-S", "tmux.sock", "-u", "-D");
        eventually(() -> assertThat(box.directory.resolve("tmux.sock")).exists());
        box.shell(
                "tmux -S tmux.sock new -d -x 100 -y 20 sh -c 'echo before; \"$0\" top; echo exit $?; stty -a; exec sleep 600' \"$0\"");

        awaitText("shop: 2 running", "> db", "plain words");
        assertThat(box.shell("tmux -S tmux.sock display -p '#{pane_title}'").out())
                .doesNotContain("title");
        press("x");
        awaitText("Stop db? y/n");
        press("y");
        awaitText("db is needed by web. Stop it anyway?");
        press("y");
        awaitText("1 running, 1 stopped", "Stopped db.");
        press("s");
        awaitText("Started db.");
        press("Down");
        awaitText("> web", "from web");
        assertThat(screen()).doesNotContain("plain words");
        ProcessId web = box.process("web");
        press("r n r y");
        awaitText("Restarted web.");
        assertThat(web.isAlive()).isFalse();
        assertThat(box.logs("web")).hasLineCount(2);

        TestBox.kill(box.agent());
        awaitText("does not answer");
        box.shell("\"$0\" agent start; echo later >>more");
        press("/ d Enter");
        awaitText("shop: 1 running", "> db", "later");
        box.shell("tmux -S tmux.sock resize-window -x 30 -y 4");
        awaitText("s start");
        box.shell("tmux -S tmux.sock resize-window -x 100 -y 40");
        press("q");
        awaitText("before", "exit 0", " icanon", " echo ");
    }

    private void press(String keys) {
        box.shell("tmux -S tmux.sock send-keys " + keys);
    }

    private void awaitText(String... texts) {
        eventually(() -> assertThat(screen()).contains(texts));
    }

    private String screen() {
        return box.shell("tmux -S tmux.sock capture-pane -p").out();
    }
}
