package dev.reeve.manifest.importing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.manifest.spec.Dependency;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SupervisordTest {
    private static Sample program(String keys) {
        return new Sample("supervisord.conf", "[program:web]\n" + keys + "\n");
    }

    @Test
    void aCommandIsSplitWithoutAShell() {
        Sample sample =
                program("Command: run $HOME * 'a b'c \"d\\\"\\e\" f\\ g '' 5%% a;b ; a comment\n  # another\n\n  >out");

        assertThat(sample.arguments("web"))
                .containsExactly("run", "$HOME", "*", "a bc", "d\"\\e", "f g", "", "5%", "a;b", ">out");
    }

    @Test
    void variablesAreLeftForUpAndTheFilesOwnComeFirst() {
        Sample sample =
                new Sample("supervisord.conf", """
                [supervisord]
                environment=A="1,2",B=x
                [program:web]
                command=run --key=%(ENV_KEY)s -a%(ENV_A)s -b%(ENV_B)s %(here)s/%(program_name)s@%(host_node_name)s
                environment=B='$y',
                  PATH="/opt/bin:%(ENV_PATH)s",
                directory=%(here)s/app
                """).variable("KEY", "hush").variable("PATH", "/bin");

        assertThat(sample.imported().manifest()).doesNotContain("hush").contains("working_dir: app");
        assertThat(sample.arguments("web")).containsExactly("run", "--key=hush", "-a1,2", "-b$y", "/shop/web@box");
        assertThat(sample.process("web").environment())
                .isEqualTo(Map.of("A", "1,2", "B", "$y", "KEY", "hush", "PATH", "/opt/bin:/bin"));
    }

    @Test
    void aCommandIsSplitAfterItsVariablesAreFilledIn() {
        Sample sample = program("command=java %(ENV_OPTS)s \"it's $1\" \"$`%(ENV_OPTS)s\"\numask=2")
                .variable("OPTS", "-a -b");

        assertThat(sample.arguments("web"))
                .containsExactly(
                        "/bin/sh", "-c", "umask 002; exec \"$@\"", "sh", "java", "-a", "-b", "it's $1", "$`-a -b");
        assertThat(program("command=%(ENV_ALL)s")
                        .variable("ALL", "a --port='80' \"b \\n\" *;$HOME")
                        .arguments("web"))
                .containsExactly("a", "--port=80", "b \\n", "*;$HOME");
        assertThat(program("command=%(ENV_UNSET)s").imported().isValid()).isTrue();
        assertThat(sample.process("web").environment()).containsEntry("OPTS", "-a -b");
    }

    @Test
    void copiesAreReplicasUnlessTheyDiffer() {
        String copies = "numprocs=2\nnumprocs_start=9\nprocess_name=%(program_name)s_%(process_num)02d\n";
        Sample differing = program(copies + "command=run 80%(process_num)02d/%(numprocs)d");

        assertThat(program(copies + "command=run").service("web").policy().replicas())
                .isEqualTo(2);
        assertThat(differing.imported().services()).containsExactly("web_09", "web_10");
        assertThat(differing.arguments("web_10")).containsExactly("run", "8010/2");
    }

    @Test
    void includesAreFoundInOrderAndKnowTheirOwnDirectory() {
        Sample sample = new Sample(
                        "supervisord.conf", "[DEFAULT]\nstopsignal=INT\n[include]\nfiles=*.d/*.conf none/*.ini\n")
                .file("conf.d/1.conf", "[program:a]\ncommand=old\ndirectory=%(here)s\n")
                .file("conf.d/2.conf", "[program:a]\ncommand=new\n[include]\nfiles=more.conf\n")
                .file("conf.d/.3.conf", "[program:hidden]\ncommand=a\n");

        assertThat(sample.imported().services()).containsExactly("a");
        assertThat(sample.arguments("a")).containsExactly("new");
        assertThat(sample.process("a").workingDir()).isEqualTo("/shop/conf.d");
        assertThat(sample.process("a").stopSignal()).hasToString("SIGINT");
        assertThat(sample.notes())
                .containsExactly(
                        "conf.d/2.conf:4 left_out [include] files", "supervisord.conf:4 left_out [include] files");
    }

    @Test
    void programsStartByTheirGroupsPriorityAndThenByTheirOwn() {
        Sample sample = program("""
                command=a %(group_name)s
                priority=1
                [program:db]
                command=b
                priority=10
                [program:worker]
                command=c
                [program:tool]
                command=d
                priority=15
                autostart=false
                [group:app]
                programs=web, worker
                priority=20""");

        assertThat(sample.service("db").policy().dependsOn()).isEmpty();
        assertThat(sample.service("web").policy().dependsOn())
                .containsExactly(new Dependency("db", Dependency.Condition.SERVICE_STARTED, false, false));
        assertThat(sample.service("worker").policy().dependsOn())
                .extracting(Dependency::service)
                .containsExactly("web");
        assertThat(sample.arguments("web")).containsExactly("a", "app");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "startsecs=5|on-failure:3|0", "startretries=7|on-failure:7|0", "startsecs=0|on-failure|0",
                        "autorestart=TRUE|always|0",
                "autorestart=0|no|0", "exitcodes=0,2|on-failure:3|1", "exitcodes=2|always|1",
                        "startretries=0|on-failure:1|1"
            })
    void restartsFollowThePolicy(String key, String policy, int notes) {
        Sample sample = program("command=a\n" + key);

        assertThat(sample.service("web").policy().restart()).hasToString(policy);
        assertThat(sample.notes()).hasSize(notes);
    }

    @Test
    void whatIsNotCarriedOverIsListed() {
        Sample sample = program("""
                command=a
                stdout_logfile=/var/log/a
                stdout_logfile_maxbytes=2MB
                stdout_logfile_backups=3
                stopwaitsecs=90
                autorestrat=true
                user=ghost
                [eventlistener:mail]
                command=b
                [inet_http_server]
                port=9001""");

        assertThat(sample.notes())
                .containsExactly(
                        "supervisord.conf:3 left_out [program:web] stdout_logfile",
                        "supervisord.conf:7 left_out [program:web] autorestrat",
                        "supervisord.conf:8 changed [program:web] user",
                        "supervisord.conf:9 left_out [eventlistener:mail]",
                        "supervisord.conf:11 left_out [inet_http_server]");
        assertThat(sample.imported().manifest()).contains("{max-size: 2m, max-file: 4}", "stop_grace_period: 1m30s");
        assertThat(sample.imported().isValid())
                .as("with a user that this machine lacks")
                .isFalse();
    }

    @Test
    void everyMistakeIsReportedWithItsLine() {
        assertThat(program(
                                "command=date +%s\nnumprocs=%(ENV_N)s\nenvironment=A=1 B=2\noops\n[program:b]\ncommand=a 'b\n[program:c]")
                        .errors())
                .satisfiesExactly(
                        error -> assertThat(error).startsWith("2 ").contains("write %%"),
                        error -> assertThat(error).startsWith("3 ").contains("Set N, and import again"),
                        error -> assertThat(error).startsWith("4 ").contains("with a comma"),
                        error -> assertThat(error).startsWith("5 Expected KEY=value"),
                        error -> assertThat(error).startsWith("7 ").contains("never closed"),
                        error -> assertThat(error).startsWith("8 [program:c] command: This is missing"));
    }
}
