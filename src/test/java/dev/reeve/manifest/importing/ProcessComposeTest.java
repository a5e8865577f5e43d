package dev.reeve.manifest.importing;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.manifest.spec.Dependency;
import dev.reeve.manifest.spec.Dependency.Condition;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ProcessComposeTest {
    private static Sample processes(String yaml) {
        return new Sample("process-compose.yaml", "processes:\n" + yaml.indent(2));
    }

    @Test
    void onlyVariablesInBracesAreTheManifestsAndScriptsKeepTheirShell() {
        Sample sample = processes("""
                plain: {command: serve --port ${PORT:=80}}
                script:
                  command: 'echo $A $$B $${C} ${D} a\\\\b'
                quoted: {entrypoint: ["it\\\\'s", it\\'s]}
                list: {entrypoint: [ls, ${D}]}
                """).variable("D", "d").variable("A", "a");

        assertThat(sample.imported().manifest()).contains("command: serve --port ${PORT:-80}\n");
        assertThat(sample.arguments("script")).containsExactly("bash", "-c", "echo $A $B ${C} d a\\b");
        assertThat(sample.process("script").environment()).isEqualTo(Map.of("A", "a"));
        assertThat(sample.arguments("quoted")).containsExactly("it's", "it\\'s");
        assertThat(sample.arguments("list")).containsExactly("ls", "d");
        assertThat(new Sample(
                                "process-compose.yml",
                                "disable_env_expansion: true\nshell: {shell_command: zsh}\nprocesses: {a: {command: 'b ${C} $$'}}")
                        .arguments("a"))
                .containsExactly("zsh", "-c", "b ${C} $$");
    }

    @Test
    void varsAreFilledInForEachReplica() {
        Sample sample = new Sample("process-compose.yaml", """
                vars: {A: top, OFF: false}
                processes:
                  web:
                    command: 'run {{.A}} {{ or .NONE 7 }} {{if .OFF}}x{{else if eq .A "own"}}y{{end}} {{- "z" }}'
                    vars: {A: own}
                    replicas: 2
                    readiness_probe: {http_get: {port: "80{{.PC_REPLICA_NUM}}", path: /up}}
                  same: {command: 'run {{printf "%d" 1}}', replicas: 3}
                """);

        assertThat(sample.arguments("web-1")).last().isEqualTo("exec run own 7 yz");
        assertThat(requireNonNull(sample.service("web-1").healthCheck()).probe().toString())
                .contains("http://127.0.0.1:801/up");
        assertThat(sample.service("same").policy().replicas()).isEqualTo(3);
        assertThat(sample.notes()).contains("process-compose.yaml:8 changed command");
    }

    @Test
    void eachConditionWaitsForTheSameThing() {
        Sample sample = processes("""
                any: {command: a}
                done: {command: a}
                log: {command: a, ready_log_line: up}
                off: {command: a, disabled: true}
                well: {command: a, readiness_probe: {exec: {command: b}}, availability: {restart: always}}
                web:
                  command: a
                  depends_on:
                    any:
                    done: {condition: process_completed_successfully}
                    log: {condition: process_log_ready}
                    off: {condition: process_started}
                    well: {condition: process_healthy}
                """);

        assertThat(sample.service("web").policy().dependsOn())
                .containsExactly(
                        new Dependency("any", Condition.SERVICE_COMPLETED_SUCCESSFULLY, false, false),
                        new Dependency("done", Condition.SERVICE_COMPLETED_SUCCESSFULLY, true, false),
                        new Dependency("log", Condition.SERVICE_READY, true, false),
                        new Dependency("off", Condition.SERVICE_STARTED, false, false),
                        new Dependency("well", Condition.SERVICE_HEALTHY, true, false));
        assertThat(sample.notes())
                .containsExactly(
                        "process-compose.yaml:4 left_out processes.log.ready_log_line",
                        "process-compose.yaml:5 changed processes.off.disabled",
                        "process-compose.yaml:12 changed processes.web.depends_on.log.condition");
    }

    @Test
    void policiesAndProbesKeepTheirDefaults() {
        Sample sample = processes("""
                once: {command: a, liveness_probe: {exec: {command: b, working_dir: sub}}}
                web:
                  description: The shop
                  command: a
                  availability: {restart: on_failure, max_restarts: 5, backoff_seconds: 2}
                  shutdown: {signal: 2, timeout_seconds: 30, command: halt}
                  readiness_probe: {http_get: {port: 80}, failure_threshold: 5}
                """);

        assertThat(sample.imported().manifest()).endsWith("""
                  once:
                    command: a
                    healthcheck:
                      test: [CMD, bash, -c, cd /shop/sub || exit; b]
                      interval: 10s
                      timeout: 1s
                      restart: false
                    restart: "no"
                    stop_as_group: true

                  # The shop
                  web:
                    command: a
                    healthcheck:
                      http: http://127.0.0.1:80/
                      status: 200
                      interval: 10s
                      timeout: 1s
                      retries: 5
                      restart: true
                    restart: on-failure:5
                    backoff: {initial: 2s, max: 2s}
                    stop_signal: SIGINT
                    stop_as_group: true
                    stop_grace_period: 30s
                """);
        assertThat(sample.notes()).contains("process-compose.yaml:7 left_out processes.web.shutdown.command");
    }

    @Test
    void variablesWinOverEachOtherInTheSameOrder() {
        Sample sample = new Sample("process-compose.yaml", """
                environment: [B=project, C=project, D=project]
                processes:
                  web: {command: a, working_dir: app, env_file: own.env, environment: [D=a=b]}
                  bare: {command: a, is_dotenv_disabled: true}
                """)
                .file(".env", "A=dot\nB=dot\n")
                .file("app/own.env", "C=file\nD=file\n");

        assertThat(sample.process("web").environment())
                .isEqualTo(Map.of("A", "dot", "B", "project", "C", "file", "D", "a=b"));
        assertThat(sample.process("bare").environment()).doesNotContainKey("A");
    }

    @Test
    void filesAndProcessesExtendEachOther() {
        Sample sample = new Sample("process-compose.yaml", """
                extends: base/common.yaml
                processes:
                  db: {environment: [B=2], is_tty: false}
                  copy: {extends: db, command: other}
                """)
                .file(
                        "base/common.yaml",
                        "processes: {db: {command: a, working_dir: data, is_tty: true, environment: [A=1, B=1]}}")
                .file("process-compose.override.yaml", "processes: {db: {environment: [C=3]}}");

        assertThat(sample.process("copy").environment()).isEqualTo(Map.of("A", "1", "B", "2", "C", "3"));
        assertThat(sample.process("copy").workingDir()).isEqualTo("/shop/base/data");
        assertThat(sample.process("db").tty()).isTrue();
        assertThat(sample.file("base/common.yaml", "extends: ../process-compose.yaml")
                        .errors())
                .singleElement()
                .asString()
                .contains("cycle");
    }

    @Test
    void everyMistakeIsReportedWithItsLine() {
        assertThat(processes("""
                web: {command: a, depends_on: {dbb: }}
                db: {command: [a], availability: {restart: on-failure}}
                loop: {extends: loop}
                """).errors())
                .satisfiesExactly(
                        error -> assertThat(error).startsWith("2 ").endsWith("Did you mean 'db'?"),
                        error -> assertThat(error).startsWith("3 processes.db.command: Expected text"),
                        error -> assertThat(error).startsWith("3 ").endsWith("Did you mean 'on_failure'?"),
                        error -> assertThat(error).startsWith("4 ").contains("cycle"));
    }
}
