package dev.reeve.manifest;

import static dev.reeve.manifest.FakeHost.withKeys;
import static dev.reeve.manifest.FakeHost.withManifest;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.manifest.text.Problem;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MistakesTest {
    @Test
    void allErrorsAreReportedTogetherWithPositionsAndHints() {
        FakeHost host = withManifest("""
                services:
                  web:
                    comand: serve
                    restart: alwyas
                    depends_on: [bd]
                  db:
                    command: ${
                    stop_grace_period: 10
                    healthcheck: {tcp: 1, intreval: 1s}
                """);

        assertThat(host.errors())
                .containsExactly(
                        "reeve.yaml:3:5 Unknown key 'comand' in services.web. Did you mean 'command'?",
                        "reeve.yaml:4:14 services.web.restart: 'alwyas' is not one of: no, on-failure, always, unless-stopped. Did you mean 'always'?",
                        "reeve.yaml:5:18 services.web.depends_on: There is no service 'bd'. Did you mean 'db'?",
                        "reeve.yaml:7:14 Malformed '${'. Write ${NAME} or ${NAME:-default}, or $$ for a dollar sign.",
                        "reeve.yaml:8:24 services.db.stop_grace_period: '10' is not a duration. Did you mean '10s'?",
                        "reeve.yaml:9:27 Unknown key 'intreval' in services.db.healthcheck. Did you mean 'interval'?");
        assertThatThrownBy(host::load).hasMessageContaining("    4 |     restart: alwyas\n      |              ^");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            runtime: microvm                        | A microvm needs an image
            volumes: [a:/b]                         | cannot honour
            cpuset: 0                               | cannot enforce
            deploy: {mode: global}                  | only 'replicated'
            mem_limit: 512                          | from 1m to
            cpus: 0.001                             | smallest quota
            cpus: 1, deploy: {resources: {limits: {cpus: 2}}} | differs from deploy.resources.limits.cpus
            scale: -1                               | from 0 to 10000
            scale: 2, deploy: {replicas: 3}         | differs from deploy.replicas
            ports: [70000]                          | from 1 to 65535
            ports: ['1-2:1-3']                      | differ in length
            ports: ['localhost:1:1']                | not an IP address
            ports: 80                               | Expected a list
            stop_signal: SIGTREM                    | Did you mean 'SIGTERM'?
            ulimits: {nofiles: 1}                   | Did you mean 'nofile'?
            ulimits: {nofile: {soft: 2, hard: 1}}   | above the hard one
            ulimits: {nofile: {soft: 2}}            | 'hard' is missing
            logging: {options: {max-size: 5}}       | from 1k to 1g
            backoff: {initial: 2s, max: 1s}         | shorter than the initial
            backoff: {multiplier: 0.5}              | from 1 to 100
            healthcheck: {interval: 1s}             | There is no probe
            healthcheck: {tcp: 1, http: 2}          | has one probe
            healthcheck: {tcp: 1, status: 200}      | Only an http probe
            healthcheck: {tcp: 1, interval: 0s}     | too short
            healthcheck: {test: [curl, x]}          | must begin with CMD
            healthcheck: {http: 'ftp://a'}          | neither a port nor a URL
            environment: [{A: b}]                   | leave out the dashes
            environment: {A: [b]}                   | Expected a single value
            environment: {A: "\\0"}                 | NUL
            environment: {A: '${X:?set it}'}        | X is required: set it
            tty: maybe                              | neither true nor false
            tty: true, tty: false                   | already on line 2
            user: *nobody                           | No anchor 'nobody'
            user: !rest a                           | Did you mean '!reset'?
            depends_on: [web]                       | cycle: web -> web
            """)
    void eachErrorIsReportedOnce(String keys, String message) {
        assertThat(withKeys(keys).errors())
                .singleElement()
                .asString()
                .startsWith("reeve.yaml:2:")
                .contains(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            ~~                                      | is empty
            name: a                                 | There are no services
            servics: {}                             | Did you mean 'services'?
            [a]                                     | A manifest is a mapping
            services: {web: {}}                     | has no command
            services: {web: {command: []}}          | The command is empty
            services: {../web: {command: a}}        | cannot name a service
            services: {web: {command: "a}}          | not valid YAML
            services: &a {web: *a}                  | No anchor
            """)
    void aFileOfTheWrongShapeIsRefused(String text, String message) {
        assertThat(withManifest(text).errors()).singleElement().asString().contains(message);
    }

    @Test
    void aCycleIsPrintedAsItsPath() {
        assertThat(withManifest("""
                        services:
                          top: {command: x, depends_on: [a]}
                          a: {command: x, depends_on: [b]}
                          b: {command: x, depends_on: [c]}
                          c: {command: x, depends_on: [a]}
                        """).errors())
                .containsExactly("reeve.yaml:3:32 services.a.depends_on: Dependency cycle: a -> b -> c -> a.");
    }

    @Test
    void conditionsThatCouldNeverBeMetAreRefused() {
        assertThat(withManifest("""
                        services:
                          a: {command: x}
                          b: {command: x, restart: always}
                          c: {command: x, profiles: [extra]}
                          web:
                            command: x
                            depends_on:
                              a: {condition: service_healthy}
                              b: {condition: service_completed_successfully}
                              c: {}
                        """).errors())
                .zipSatisfy(
                        List.of("no health check", "never completes", "--profile extra"),
                        (error, part) -> assertThat(error).contains(part));
    }

    @Test
    void tabsAreNamed() {
        assertThat(withManifest("services:\n  web:\n\tcommand: a\n").errors())
                .containsExactly("reeve.yaml:3:1 YAML does not allow a tab here. Replace the tabs with spaces.");
    }

    @Test
    void noBreakSpacesAreNamed() {
        assertThat(withManifest("name:\u00A0a\nservices: {}\n").errors())
                .singleElement()
                .asString()
                .startsWith("reeve.yaml:1:6 This is a no-break space");
        assertThat(withKeys("tty:\u00A0true").errors())
                .singleElement()
                .asString()
                .contains("tty:<no-break space>true");
    }

    @Test
    void invalidUtf8IsReportedAtItsPosition() {
        assertThat(new FakeHost()
                        .file("reeve.yaml", "services:\n  café: {}".getBytes(ISO_8859_1))
                        .errors())
                .containsExactly("reeve.yaml:2:6 This is not UTF-8 text. Save the file as UTF-8.");
    }

    @Test
    void errorsInAnEnvFileHavePositionsInThatFile() {
        assertThat(withKeys("env_file: vars")
                        .file("vars", "A B=1\nC=ok\nD=\"open\n")
                        .errors())
                .containsExactly("vars:1:3 Expected '=' after the name 'A'.", "vars:3:3 This quote is never closed.");
    }

    @Test
    void cosmeticKeysAndUnsetVariablesOnlyWarn() {
        assertThat(withKeys("labels: {a: b}, ports: ['8080:80'], environment: {A: $UNSET}")
                        .load()
                        .warnings())
                .map(Problem::message)
                .zipSatisfy(
                        List.of("labels is ignored", "must listen on 8080", "write $$UNSET"),
                        (warning, part) -> assertThat(warning).contains(part));
    }

    @Test
    void theLargestProjectLoadsAndOneMoreServiceIsRefused() {
        assertThat(withManifest(services(10_000, _ -> "")).load().services()).hasSize(10_000);
        assertThat(withManifest(services(10_001, _ -> "")).errors())
                .singleElement()
                .asString()
                .contains("limit is 10,000");
        assertThat(withManifest(services(2, _ -> "scale: 6000")).errors())
                .singleElement()
                .asString()
                .contains("limit of 10,000");
    }

    @Test
    void dependenciesMayBeAHundredDeep() {
        IntFunction<String> chain = i -> i == 0 ? "" : "depends_on: [s" + (i - 1) + "]";

        assertThat(withManifest(services(101, chain)).load().services()).hasSize(101);
        assertThat(withManifest(services(9000, chain)).errors())
                .singleElement()
                .asString()
                .contains("s101", "limit of 100");
    }

    @Test
    void filesThatWouldExhaustMemoryOrTheStackAreRefused() {
        String aliases = "x-0: &0 [a, a]\n"
                + IntStream.range(1, 40)
                        .mapToObj(i -> "x-%d: &%d [*%d, *%d]\n".formatted(i, i, i - 1, i - 1))
                        .collect(joining());
        String doubling = "V0=aaaaaaaa\n"
                + IntStream.range(1, 60)
                        .mapToObj(i -> "V%d=$V%d$V%d\n".formatted(i, i - 1, i - 1))
                        .collect(joining());
        String repeated = "x-a: &a " + "a".repeat(1 << 20) + "\nx-b: [" + "*a,".repeat(100) + "]\nservices: {}";

        assertThat(withManifest("#".repeat((16 << 20) + 1)).errors())
                .singleElement()
                .asString()
                .contains("limit of 16 MB");
        assertThat(withManifest(aliases).errors()).singleElement().asString().contains("limit of 2,000,000 values");
        assertThat(withManifest("x-a: " + "[".repeat(100_000)).errors())
                .singleElement()
                .asString()
                .contains("limit of 50 levels");
        assertThat(withManifest(repeated).errors()).singleElement().asString().contains("limit of 64 MB");
        assertThat(withKeys("").file(".env", doubling).errors())
                .singleElement()
                .asString()
                .contains("limit of 1 MB");
        assertThat(withKeys("user: '" + "${A:-".repeat(10_000) + "}".repeat(10_000) + "'")
                        .errors())
                .singleElement()
                .asString()
                .contains("limit of 20 levels");
        assertThat(withKeys("environment: {A: " + "a".repeat(200_000) + "}").errors())
                .singleElement()
                .asString()
                .contains("128 kB");
    }

    @Test
    void theListOfMistakesIsBounded() {
        assertThat(withManifest(services(5000, _ -> "tty: maybe")).errors())
                .hasSize(201)
                .last()
                .isEqualTo("Stopped after 200 errors.");
    }

    private static String services(int count, IntFunction<String> keys) {
        return "services:\n"
                + IntStream.range(0, count)
                        .mapToObj(i -> "  s" + i + ": {command: a, " + keys.apply(i) + "}\n")
                        .collect(joining());
    }
}
