package dev.reeve.e2e;

import static dev.reeve.e2e.Sandbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import org.junit.jupiter.api.Test;

/** {@code reeve top} in a real terminal. */
class TopTest extends EndToEnd {
    @Override
    protected Who who() {
        return Who.PLAIN_USER;
    }

    @Test
    void itShowsServicesAndTheirLogsAndAcceptsCommands() {
        box.write("said", "\033]0;title\007\033[2Jplain words\n");
        box.up(
                "db: {command: 'cat said; touch more; exec tail -f more'}\nweb: {command: 'echo from web; exec sleep 600', depends_on: [db]}");
        assertThat(box.begin("top").exits(2).err()).contains("needs a terminal");
        box.start("tmux", "-S", "tmux.sock", "-u", "-D");
        eventually(() -> assertThat(box.directory.resolve("tmux.sock")).exists());
        box.shell(
                "tmux -S tmux.sock new -d -x 100 -y 20 sh -c 'echo before; \"$0\" top; echo exit $?; stty -a; exec sleep 600' \"$0\"");

        shows("shop: 2 running", "> db", "plain words");
        assertThat(box.shell("tmux -S tmux.sock display -p '#{pane_title}'").out())
                .doesNotContain("title");
        press("x");
        shows("Stop db? y/n");
        press("y");
        shows("db is needed by web. Stop it anyway?");
        press("y");
        shows("1 running, 1 stopped", "Stopped db.");
        press("s");
        shows("Started db.");
        press("Down");
        shows("> web", "from web");
        assertThat(screen()).doesNotContain("plain words");
        ProcessId web = box.process("web");
        press("r n r y");
        shows("Restarted web.");
        assertThat(web.isAlive()).isFalse();
        assertThat(box.logs("web")).hasLineCount(2);

        Sandbox.kill(box.agent());
        shows("does not answer");
        box.shell("\"$0\" agent start; echo later >>more");
        press("/ d Enter");
        shows("shop: 1 running", "> db", "later");
        box.shell("tmux -S tmux.sock resize-window -x 30 -y 4");
        shows("s start");
        box.shell("tmux -S tmux.sock resize-window -x 100 -y 40");
        press("q");
        shows("before", "exit 0", " icanon", " echo ");
    }

    private void press(String keys) {
        box.shell("tmux -S tmux.sock send-keys " + keys);
    }

    private void shows(String... texts) {
        eventually(() -> assertThat(screen()).contains(texts));
    }

    private String screen() {
        return box.shell("tmux -S tmux.sock capture-pane -p").out();
    }
}
