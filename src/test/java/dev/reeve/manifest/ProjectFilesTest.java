package dev.reeve.manifest;

import static dev.reeve.manifest.FakeHost.withKeys;
import static dev.reeve.manifest.FakeHost.withManifest;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.value.Port;
import dev.reeve.base.value.Ulimit;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.Probe;
import dev.reeve.manifest.spec.ServiceSpec;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ProjectFilesTest {
    private static final String PROFILED = """
            services:
              db: {command: a}
              web: {command: a, depends_on: {db: {}, cache: {required: false}}}
              cache: {command: a, profiles: [fast]}
              shell: {command: a, profiles: [debug], depends_on: [db], user: ghost, env_file: absent}
            """;

    @Test
    void theNearestManifestAboveIsFoundWithItsOverride() {
        Project project = new FakeHost()
                .file("compose.yaml", "services: {web: {runtime: process, command: old, scale: 2}}")
                .file("compose.override.yml", "services: {web: {command: new}}")
                .file("/reeve.yaml", "nonsense")
                .from("/shop/src/deep")
                .load();

        assertThat(project.manifest()).hasToString("/shop/compose.yaml");
        assertThat(project.services().getFirst().process().command()).isEqualTo(new CommandLine.Shell("new"));
        assertThat(project.services().getFirst().policy().replicas()).isEqualTo(2);
    }

    @Test
    void laterFilesMergeByComposesRules() {
        ServiceSpec web = withManifest("""
                        services:
                          web:
                            command: [a, b]
                            environment: [A=1, B=1, C=1]
                            ports: [80]
                            ulimits: {nofile: 1}
                            user: app
                            healthcheck: {test: [CMD, a], retries: 9}
                        """)
                .file("deploy/prod.yaml", """
                        services:
                          web:
                            command: [c]
                            environment: {B: 2, C: !reset null}
                            ports: [80, 81]
                            ulimits: !override {nproc: 2}
                            user: !reset null
                            working_dir: sub
                            healthcheck: {test: [CMD, b]}
                        """)
                .named("reeve.yaml", "deploy/prod.yaml")
                .web();

        assertThat(web.process().command().arguments()).containsExactly("c");
        assertThat(web.process().environment()).isEqualTo(Map.of("A", "1", "B", "2"));
        assertThat(web.ports()).map(Port::toString).containsExactly("80/tcp", "81/tcp");
        assertThat(web.process().ulimits()).containsExactly(new Ulimit(Ulimit.Resource.NPROC, 2, 2));
        assertThat(web.process().user()).isNull();
        assertThat(web.process().workingDir()).isEqualTo("/shop/sub");
        assertThat(web.healthCheck().probe()).isEqualTo(new Probe.Run(new CommandLine.Exec(List.of("b"))));
        assertThat(web.healthCheck().retries()).isEqualTo(9);
    }

    @Test
    void ownKeysWinOverMergedOnesAndEarlierAnchorsOverLater() {
        ServiceSpec web = withManifest("""
                        x-a: &a {command: a, scale: 2, tty: true}
                        x-b: &b {command: b, scale: 3, user: app}
                        services:
                          web:
                            tty: false
                            <<: [*a, *b]
                            x-note: anything
                        """).web();

        assertThat(web)
                .isEqualTo(withManifest("services: {web: {command: a, scale: 2, tty: false, user: app}}")
                        .web());
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
    void aByteOrderMarkAndCrlfReadAsTheCleanFileDoes(String encoding) {
        String manifest = "services:\n  web:\n    command: |\n      é 😀\n      b\n    env_file: vars\n";
        String variables = "A=é\nB=\"1\\n2\"\n";
        Function<String, byte[]> windows =
                text -> ("\uFEFF" + text.replace("\n", "\r\n")).getBytes(Charset.forName(encoding));

        ServiceSpec web = new FakeHost()
                .file("reeve.yaml", windows.apply(manifest))
                .file("vars", windows.apply(variables))
                .web();

        assertThat(web).isEqualTo(withManifest(manifest).file("vars", variables).web());
        assertThat(web.process().environment()).isEqualTo(Map.of("A", "é", "B", "1\n2"));
    }

    @Test
    void theNameComesFromTheVariableThenTheFileThenTheDirectory() {
        String services = "services: {web: {command: 'echo $COMPOSE_PROJECT_NAME'}}\n";

        assertThat(withManifest(services).load().name()).isEqualTo("shop");
        assertThat(withManifest(services + "name: My.Shop").load().name()).isEqualTo("myshop");
        assertThat(withManifest(services + "name: a")
                        .file(".env", "COMPOSE_PROJECT_NAME=b")
                        .load()
                        .name())
                .isEqualTo("b");
        assertThat(withManifest(services).web().process().command()).isEqualTo(new CommandLine.Shell("echo shop"));
        assertThat(withManifest(services)
                        .variable("COMPOSE_PROJECT_NAME", "../x")
                        .errors())
                .singleElement()
                .asString()
                .contains("cannot name a project");
    }

    @Test
    void profilesAndTargetsChooseTheServices() {
        assertThat(withManifest(PROFILED).load().services())
                .map(ServiceSpec::name)
                .containsExactly("db", "web");
        assertThat(withManifest(PROFILED).web().dependencyNames()).containsExactly("db");
        assertThat(withManifest(PROFILED).profile("fast").web().dependencyNames())
                .containsExactly("cache", "db");
        assertThat(withManifest(PROFILED)
                        .variable("COMPOSE_PROFILES", "x, fast")
                        .load()
                        .services())
                .hasSize(3);
        assertThat(withManifest(PROFILED).load("cache").services())
                .map(ServiceSpec::name)
                .containsExactly("cache");
        assertThat(withManifest(PROFILED).load("cache").defined()).hasSize(4);
    }

    @Test
    void aServicesUserAndFilesMustExistOnlyWhenItIsToRun() {
        assertThat(withManifest(PROFILED).errors("shell"))
                .hasSize(2)
                .anyMatch(error -> error.contains("no such user"))
                .anyMatch(error -> error.contains("Cannot read absent"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            $SET.${SET}            | v.v
            $$SET $$$SET           | $SET $v
            ${EMPTY:-d}${EMPTY-e}  | d
            ${UNSET-${SET:+a}}     | a
            ${UNSET:+a}${EMPTY+b}  | b
            ${SET:-${UNSET:?no}}   | v
            ${UNSET:-{"a":1}}      | {"a":1}
            $(date) $1 5$          | $(date) $1 5$
            $DOTENV $BOTH          | file shell
            """)
    void variablesExpandAsInCompose(String template, String expanded) {
        FakeHost host = withKeys("environment: {A: '" + template + "'}")
                .file(".env", "DOTENV=file\nBOTH=file")
                .variable("SET", "v")
                .variable("EMPTY", "")
                .variable("BOTH", "shell");

        assertThat(host.web().process().environment()).isEqualTo(Map.of("A", expanded));
        assertThat(host.load().warnings()).isEmpty();
    }

    @Test
    void envFilesFollowComposesGrammar() {
        String file = """
                # comment
                export EXPORTED=1
                COLON: 2
                SPACED = a b  # comment
                HASH=a#b
                EQUALS=a=b
                EMPTY=
                SINGLE='$EXPORTED \\n \\'# '
                DOUBLE="$EXPORTED\\t\\"\\$x\\\\ #" # comment
                KEY="-----BEGIN
                abc=
                -----END"
                FROM_SHELL
                NOWHERE
                """;

        assertThat(withKeys("env_file: a")
                        .file("a", file)
                        .variable("FROM_SHELL", "s")
                        .web()
                        .process()
                        .environment())
                .isEqualTo(Map.of(
                        "EXPORTED", "1",
                        "COLON", "2",
                        "SPACED", "a b",
                        "HASH", "a#b",
                        "EQUALS", "a=b",
                        "EMPTY", "",
                        "SINGLE", "$EXPORTED \\n '# ",
                        "DOUBLE", "1\t\"$x\\ #",
                        "KEY", "-----BEGIN\nabc=\n-----END",
                        "FROM_SHELL", "s"));
    }

    @Test
    void environmentWinsOverLaterFilesAndThoseOverEarlier() {
        ServiceSpec web = withKeys(
                        "environment: {A: own}, env_file: [a, b, {path: absent, required: false}, {path: raw, format: raw}]")
                .file("a", "A=a\nB=a\nC=a")
                .file("b", "A=b\nB=b$C")
                .file("raw", "D= \"$A\" # kept")
                .web();

        assertThat(web.process().environment())
                .isEqualTo(Map.of("A", "own", "B", "ba", "C", "a", "D", " \"$A\" # kept"));
    }
}
