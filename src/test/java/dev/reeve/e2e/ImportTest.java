package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class ImportTest extends EndToEnd {
    @Test
    void eachFormatComesUpAndRunsAsItsOwnManagerWouldRunIt() {
        box.environment.put("OPTIONS", "-a 'b c'");
        box.write(".env", "GREETING=hello\n");
        box.write("Procfile", "release: echo done >released\nweb: echo $GREETING $PORT $(cat released); sleep 600\n");
        box.write("supervisord.conf", """
                [program:worker]
                command=sh -c 'echo $0 $# $(umask); sleep 600' %(process_num)02d %(ENV_OPTIONS)s *
                process_name=worker%(process_num)d
                numprocs=2
                umask=027
                """);
        box.write("process-compose.yaml", """
                processes:
                  db:
                    command: touch ready; sleep 600
                    readiness_probe: {exec: {command: "[[ -e ready ]]"}}
                  app:
                    command: echo {1..2} $PC_PROC_NAME ${GREETING} $(ls ready); sleep 600
                    depends_on: {db: {condition: process_healthy}}
                """);

        assertThat(box.startReeve("import").exits(2).err()).contains("several files");
        expectOutputAfterUp("import Procfile", "web", "hello 5100 done");
        assertThat(box.startReeve("import supervisord.conf").exits(2).err()).contains("--force");
        assertThat(box.read("reeve.yaml"))
                .isEqualTo(box.reeve("import Procfile -o -").out());
        expectOutputAfterUp("import --force --from supervisord", "worker1", "01 3 0027");
        expectOutputAfterUp("import --force process-compose.yaml", "app", "1 2 app hello ready");
        assertThat(box.reeve("import Procfile -o - --json")
                        .json()
                        .at("/notes/0/kind")
                        .asString())
                .isEqualTo("changed");
    }

    @Test
    void inputStaysOpenAndAStopReachesTheWholeGroupOnceEvenInAComposeFile() {
        box.environment.put("COMMAND", "bash start.sh --port='80' \"two words\" *.sh");
        box.write("start.sh", "printf '[%s]' \"$@\"; echo; bash worker.sh; echo finished\n");
        box.write(
                "worker.sh",
                "trap 'echo asked; stop=1' TERM INT; echo working; until [ $stop ]; do sleep 0.1; done; sleep 0.3\n");
        box.write("supervisord.conf", """
                [program:worker]
                command=%(ENV_COMMAND)s
                stopsignal=INT
                stopasgroup=true
                stopwaitsecs=600
                [program:orphan]
                command=bash start.sh
                stopasgroup=true
                [program:fenced]
                command=bash start.sh
                stopasgroup=true
                [program:watcher]
                command=cat
                """);
        box.write("compose.override.yaml", "services: {fenced: {sandbox: {private_pid: true}}}");
        box.reeve("import -o compose.yaml");
        box.reeve("up");
        List<String> workers = List.of("worker", "orphan", "fenced");
        workers.forEach(name -> eventually(() -> assertThat(box.logs(name)).contains("working")));
        assertThat(box.logs("worker")).startsWith("[--port=80][two words][*.sh]\n");
        assertThat(box.state("watcher")).isEqualTo("running");

        box.reeve("stop");
        workers.forEach(name -> assertThat(box.logs(name)).as(name).containsOnlyOnce("asked"));
    }

    @Test
    void aManifestIsPrivateIfAnyFileThatItCameFromIs() {
        box.write("supervisord.conf", "[include]\nfiles = app.ini\n");
        box.write("app.ini", "[program:app]\ncommand=sleep 600\nenvironment=PASSWORD=hunter2\n");
        box.shell("chmod 644 supervisord.conf; chmod 600 app.ini");

        assertThat(box.shell("umask 022; \"$0\" import supervisord.conf >&2; stat -c %a reeve.yaml")
                        .out())
                .isEqualTo("600\n");
    }

    private void expectOutputAfterUp(String command, String service, String output) {
        box.reeve(command);
        box.reeve("up");
        eventually(() -> assertThat(box.logs(service)).contains(output));
    }

    @Test
    void theStarterRunsAsItIsAndReplacesNothing() {
        expectOutputAfterUp("init", "hello", "Hello from Reeve");
        box.write("reeve.yaml", "services: {}\n");

        assertThat(box.startReeve("init").exits(2).err()).contains("has a manifest already");
        assertThat(box.read("reeve.yaml")).isEqualTo("services: {}\n");
        assertThat(box.reeve("schema").json().at("/properties/services").has("description"))
                .isTrue();
    }
}
