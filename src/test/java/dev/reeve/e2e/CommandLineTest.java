package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class CommandLineTest extends EndToEnd {

    @Test
    void attachShowsLogsUntilAnInterruptStopsTheServices() {
        box.manifest("web: {command: \"trap 'echo bye; exit' TERM; echo hello; while :; do sleep 0.05; done\"}");
        TestProcess attached = box.startReeve("up --attach");
        eventually(() -> assertThat(attached.out()).isEqualTo("web | hello\n"));

        TestBox.signal(attached.id(), "INT");

        assertThat(attached.exits(0).out()).isEqualTo("web | hello\nweb | bye\n");
        assertThat(box.state("web")).isEqualTo("stopped");
        // The job has to wait while the service that it replaces takes its time to stop.
        box.up("web: {command: \"trap '' TERM; exec sleep 600\", stop_grace_period: 1s}");
        box.manifest("job: {command: 'echo last; exit 3', restart: no}");
        assertThat(box.startReeve("up --attach").exits(1).out()).isEqualTo("job | last\n");
    }

    @Test
    void aChangeSurvivesItsClientAndAClientReportsALostAgent() {
        box.manifest(
                "db: {command: sleep 600, healthcheck: {test: test -e well}}\nweb: {command: sleep 600, depends_on: [db]}");
        List<TestProcess> ups = List.of(box.startReeve("up"), box.startReeve("up"));
        eventually(() -> assertThat(ups).allMatch(up -> up.err().contains("web: waiting")));

        ups.getFirst().kill();
        TestBox.kill(box.agent());
        box.write("well", "");

        assertThat(ups.getLast().exits(1).err()).contains("the agent went away");
        eventually(() -> assertThat(box.events()).contains("web running", "boot complete"));
    }

    @Test
    void aTerminalGetsProgressRedrawnInPlaceAndColour() {
        box.manifest(
                "db: {command: 'echo hello; exec sleep 600', healthcheck: {test: test -e well}}\nweb: {command: sleep 600, depends_on: [db]}");
        TestProcess _ = box.start("tmux", "-S", "tmux.sock", "-u", "-D");
        eventually(() -> assertThat(box.directory.resolve("tmux.sock")).exists());
        box.shell("tmux -S tmux.sock new -d -x 70 -y 20 sh -c '\"$0\" up; \"$0\" logs; exec sleep 600' \"$0\"");
        Supplier<String> screen =
                () -> box.shell("tmux -S tmux.sock capture-pane -p").out().strip();

        eventually(() -> assertThat(screen.get()).matches(". db   starting.*\n. web  waiting for db to be ready"));
        box.write("well", "");

        eventually(() -> assertThat(screen.get())
                .isEqualTo("✔ db   running, healthy\n✔ web  running\nshop: 2 running\ndb  | hello"));
        assertThat(box.shell("tmux -S tmux.sock capture-pane -p -e").out()).contains("\033[36mdb");
    }

    @Test
    void shellsCompleteCommandsOptionsAndServices() {
        box.up("web: {command: sleep 600}\nworker: {command: sleep 600}\ndb: {command: sleep 600}");
        box.environment.put("PATH", box.launcher.getParent() + ":" + box.environment.get("PATH"));

        assertThat(box.shell(
                                "source <(reeve completion bash); COMP_WORDS=(reeve logs -f w); COMP_CWORD=3; _reeve; echo ${COMPREPLY[@]}")
                        .out())
                .isEqualTo("web worker\n");
        assertThat(box.start("fish", "-c", "reeve completion fish | source; complete -C 'reeve agent stop --st'")
                        .exits(0)
                        .out())
                .isEqualTo("--stop-services\n");
        // zsh has no compadd outside an interactive completion, so a function with that name prints the candidates.
        String zsh =
                "autoload compinit; compinit -u -D; source <(reeve completion zsh); compadd() { print -- $@ }; words=(reeve res); CURRENT=2; $_comps[reeve]";
        assertThat(box.start("zsh", "-fc", zsh).exits(0).out()).isEqualTo("-- restart\n");
    }
}
