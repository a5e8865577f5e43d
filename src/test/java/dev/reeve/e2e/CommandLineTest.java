package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CommandLineTest extends EndToEnd {
    @Test
    void checkNeedsNoAgentAndItsOutputReadsBackTheSame() {
        box.manifest("""
                db: {command: 'echo $$A', environment: {A: yes, B: 0755, C: "null", D: "a\\n b\\n", E: ~}, restart: no, healthcheck: {http: 80}}
                web: {command: [a, 1.10], depends_on: [db], ports: [22:22], ulimits: {nofile: -1}}
                """);

        String resolved = box.reeve("check").out();
        box.write("resolved.yaml", resolved);

        assertThat(box.reeve("check -f resolved.yaml").out())
                .isEqualTo(resolved)
                .contains("A: 'yes'", "restart: 'no'");
        assertThat(box.reeve("check --json")
                        .json()
                        .at("/services/db/environment")
                        .toString())
                .isEqualTo("{\"A\":\"yes\",\"B\":\"0755\",\"C\":\"null\",\"D\":\"a\\n b\\n\"}");
        box.manifest("web: {comand: a}");
        assertThat(box.startReeve("check --json")
                        .exits(2)
                        .json()
                        .at("/problems/0/line")
                        .asInt())
                .isEqualTo(2);
        assertThat(box.home()).doesNotExist();
    }

    @Test
    void wrongUsageExitsTwoWithAHintAndNoTrace() {
        box.up("web: {command: sleep 600}");
        Map<String, String> hints = Map.of(
                "stauts", "Did you mean 'status'?",
                "up --dry-rn", "Did you mean '--dry-run'?",
                "restart wbe", "Did you mean 'web'?",
                "up wbe", "Did you mean 'web'?",
                "kill -s HUPP", "Did you mean 'SIGHUP'?",
                "logs --since yesterday", "neither a duration",
                "status -p ../x", "cannot name a project",
                "up -f /dev/stdin", "not a stream",
                "agent", "Name one of: start, stop, status, run");

        hints.forEach((arguments, hint) -> assertThat(
                        box.startReeve(arguments).exits(2).err())
                .contains(hint)
                .doesNotContain("\tat "));
        assertThat(box.startReeve("restart wbe --debug").exits(2).err()).contains("\tat dev.reeve");
        assertThat(box.startReeve("start -p nothing").exits(1).err()).contains("is not up");
        assertThat(box.reeve("logs --help").out())
                .contains("--follow", "Examples:")
                .isEqualTo(box.reeve("help logs").out());
    }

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
    void anInterruptOfAttachSparesWhatOtherServicesNeed() {
        box.manifest("""
                db: {command: sleep 600}
                queue: {command: sleep 600}
                web: {command: sleep 600, depends_on: [db]}
                worker: {command: sleep 600, depends_on: [db, queue]}
                """);
        TestProcess attached = box.startReeve("up --attach worker");
        eventually(() -> assertThat(attached.err()).contains("worker: running"));
        box.reeve("up web");
        ProcessId db = box.process("db");

        TestBox.signal(attached.id(), "INT");

        assertThat(attached.exits(0).err()).contains("Left running: db.");
        assertThat(Stream.of("web", "worker", "queue").map(box::state))
                .containsExactly("running", "stopped", "stopped");

        TestProcess onlyDb = box.startReeve("up --attach db");
        eventually(() -> assertThat(onlyDb.err()).contains("db: running"));
        TestBox.signal(onlyDb.id(), "INT");
        assertThat(onlyDb.exits(0).err()).contains("Left running: db.");
        assertThat(db.isAlive()).isTrue();
        assertThat(box.state("web")).isEqualTo("running");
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

    @Test
    void nothingOfOneStatusOrOneManifestCarriesOverToTheNext() {
        box.up("web: {command: sleep 600}\ndb: {command: sleep 600}");
        box.write("other.yaml", "{name: other, services: {}}");
        assertThat(box.reeve("status --json web -p shop").json().get("services"))
                .hasSize(1);
        assertThat(box.reeve("status -f other.yaml").out()).contains("Project other is not up");
        assertThat(box.reeve("status --help").out()).contains("Usage");
        assertThat(box.reeve("status").out()).contains("\nweb ", "\ndb ");
        box.write("other.yaml", "{name: third, services: {}}");
        assertThat(box.reeve("status -f other.yaml").out()).contains("Project third is not up");
    }
}
