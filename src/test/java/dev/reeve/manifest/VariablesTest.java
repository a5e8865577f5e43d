package dev.reeve.manifest;

import static dev.reeve.manifest.FakeHost.withKeys;
import static dev.reeve.manifest.FakeHost.withManifest;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.reeve.manifest.sources.ManifestFinder;
import dev.reeve.manifest.spec.ImageDefaults;
import dev.reeve.manifest.spec.ImagePin;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.Problem;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Cases of {@link ComposeComparisonTest}'s kind, which need no Compose. */
class VariablesTest {
    static Stream<Arguments> lines() {
        return Stream.of(
                arguments("A=a\t#b", "a\t#b"),
                arguments("A= # b", "# b"),
                arguments("A=\u00A0a\u00A0", "a"),
                arguments("\u00A0A\u00A0=a", "a"),
                arguments("A=\"a\" B\n", "a"),
                arguments("A=\"a\"A=b", "b"),
                arguments("A=\"a\r\nb\"\r\n", "a\r\nb"),
                arguments("A=a\rb\n", "a\rb"),
                arguments("#\rA=a\r", "a"),
                arguments("A=\"\\0101 \\012 \\c\"", "A \\12 \\c"),
                arguments("A=${U:-{a}", "{a"),
                arguments("A=${U:-{}}x", "{}x"),
                arguments("A=${S:-{{a}}}", "s}"),
                arguments("A=${S:-${}", "s"));
    }

    @ParameterizedTest
    @MethodSource("lines")
    void anEnvFileGivesComposesValue(String text, String value) {
        assertThat(environment(withKeys("env_file: a").file("a", text).variable("S", "s")))
                .isEqualTo(Map.of("A", value));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            a                      | A # comment      | Expected '=' after the name 'A'
            a                      | A="${U:-a\\nb}"  | must be closed on the line
            a                      | =a               | has no name
            a                      | A="\\0000"       | NUL
            {path: a, format: raw} | export A=1       | no 'export'
            {path: a, format: raw} | A: 1             | no space in NAME
            {path: a, format: ini} | A=1              | not one of: raw
            """)
    void whatDockerRefusesIsRefused(String entry, String text, String message) {
        assertThat(withKeys("image: a, env_file: [" + entry + "]")
                        .file("a", text + "\n")
                        .errors())
                .singleElement()
                .asString()
                .contains(message);
    }

    @Test
    void aListedNameCannotEndInASpace() {
        assertThat(withKeys("environment: [A = 1]").errors())
                .singleElement()
                .asString()
                .contains("ends in a space");
    }

    @Test
    void aLineThatComposeReadsSurprisinglyCausesAWarning() {
        assertThat(withKeys("")
                        .file(".env", "=====\nA= # a\nB=\"b\"c\nexport\u00A0C=1\n")
                        .load()
                        .warnings())
                .map(Problem::message)
                .zipSatisfy(
                        List.of("not a comment", "ends at its closing quote", "no-break space"),
                        (warning, part) -> assertThat(warning).contains(part));
    }

    @Test
    void onlyACommentMayBeInAnotherEncoding() {
        assertThat(environment(withKeys("env_file: a").file("a", "# café\nA=1\n".getBytes(ISO_8859_1))))
                .isEqualTo(Map.of("A", "1"));
        assertThat(withKeys("env_file: a")
                        .file("a", "\nA=café\n".getBytes(ISO_8859_1))
                        .errors())
                .containsExactly("a:2:1 This is not UTF-8 text. Save the file as UTF-8.");
    }

    @Test
    void anEnvFileSeesTheShellThenEachServicesOwnEnvironmentThenItselfThenEarlierFiles() {
        FakeHost host = withManifest("""
                        services:
                          web: {command: a, env_file: [first, urls], environment: {A: own, B: web}}
                          job: {command: a, env_file: [first, urls], environment: {A: own, B: job}}
                          other: {command: a, env_file: [urls], environment: {A: own, B: job}}
                        """)
                .file("first", "A=first\nB=first\nC=first\nD=first\n")
                .file("urls", "B=line\nC=line\nURL=$A/$B/$C/$D\n")
                .variable("A", "shell");

        assertThat(host.load().services())
                .map(spec -> spec.process().environment().get("URL"))
                .containsExactly("shell/web/line/first", "shell/job/line/first", "shell/job/line/");
    }

    @Test
    void aFileThatIsNamedTwiceIsReadInItsFirstPlace() {
        assertThat(environment(withKeys("env_file: [a, b, a]").file("a", "A=a").file("b", "A=b")))
                .isEqualTo(Map.of("A", "b"));
    }

    @Test
    void theLastFileWinsEvenWhereItRepeatsTheFirst() {
        assertThat(environment(withManifest("""
                        services:
                          a: {command: a, environment: [A=1]}
                          b: {extends: a, environment: [A=2]}
                          web: {extends: b, environment: [A=1]}
                        """))).isEqualTo(Map.of("A", "1"));
    }

    @Test
    void anIncludedProjectThatOverridesItsServicesKeepsThoseOfOtherProjects() {
        FakeHost host = withManifest("include: [a.yaml, {path: [b.yaml, b.override.yaml]}]")
                .file("a.yaml", "services: {a: {command: a}}")
                .file("b.yaml", "services: {old: {command: old}}")
                .file("b.override.yaml", "services: !override {b: {command: b}}");

        assertThat(host.load().defined()).containsExactly("a", "b");
    }

    @Test
    void theCallersDotEnvWinsOverTheProjectsUnlessAFileIsNamed() {
        FakeHost host = withKeys("environment: [A, B, PWD]")
                .file(".env", "A=project\nB=$A")
                .file("sub/.env", "A=caller")
                .from("/shop/sub");

        assertThat(environment(host)).isEqualTo(Map.of("A", "caller", "B", "caller", "PWD", "/shop/sub"));
        assertThat(environment(host.named("../reeve.yaml"))).containsEntry("A", "project");
    }

    @Test
    void aLineSeesTheComposeVariablesBelowIt() {
        assertThat(environment(withKeys("environment: [A]")
                        .file(".env", "A=${COMPOSE_PROJECT_NAME}_data\nCOMPOSE_PROJECT_NAME=b")))
                .isEqualTo(Map.of("A", "b_data"));
    }

    @Test
    void variablesChooseTheFiles() {
        FakeHost host = withKeys("environment: [A, B]")
                .file(".env", "COMPOSE_PATH_SEPARATOR=;\nCOMPOSE_FILE=reeve.yaml;more.yaml\nA=dot")
                .file("more.yaml", "services: {web: {environment: [B=more]}}")
                .file("one", "A=one\nB=one")
                .file("two", "A=two");

        assertThat(environment(host)).isEqualTo(Map.of("A", "dot", "B", "more"));
        assertThat(environment(host.variable("COMPOSE_DISABLE_ENV_FILE", "true")))
                .isEmpty();
        assertThat(environment(host.variable("COMPOSE_ENV_FILES", "one,two")))
                .isEqualTo(Map.of("A", "two", "B", "one"));
    }

    @Test
    void dotEnvCanAskForOrphansToBeRemoved() {
        ManifestOptions request =
                new ManifestOptions(Path.of("/shop"), Map.of(), List.of(), List.of(), null, List.of());

        assertThat(ManifestFinder.removesOrphans(request, withKeys("").file(".env", "COMPOSE_REMOVE_ORPHANS=True")))
                .isTrue();
        assertThat(ManifestFinder.removesOrphans(request, withKeys("").file(".env", "COMPOSE_REMOVE_ORPHANS=0")))
                .isFalse();
    }

    @Test
    void anIncludedProjectsDotEnvServesItsListedNamesSecretsAndConfigs() {
        FakeHost host = withManifest("include: [part/reeve.yaml]")
                .file("part/.env", "A=part")
                .file("part/reeve.yaml", """
                        services:
                          web: {image: a, environment: [A], secrets: [key], configs: [text]}
                          mapped: {command: a, environment: {A: }}
                        secrets: {key: {environment: A}}
                        configs: {text: {environment: A}}
                        """);

        assertThat(environment(host)).isEqualTo(Map.of("A", "part"));
        assertThat(host.service("mapped").process().environment()).isEmpty();
        assertThat(host.load().secrets().get("key").value().reveal()).isEqualTo("part".getBytes(UTF_8));
        assertThat(host.web().requireContainer().configs().toString())
                .contains(Base64.getEncoder().encodeToString("part".getBytes(UTF_8)));
    }

    @Test
    void aNameThatHasNoValueAnywhereRemovesTheImagesVariable() {
        ImageDefaults image = new ImageDefaults(
                List.of(),
                List.of("serve"),
                Map.of("A", "image", "B", "image"),
                "",
                "",
                "",
                null,
                new ImageDefaults.Timing(Duration.ZERO, Duration.ZERO, 0, Duration.ZERO, Duration.ZERO));
        ImagePin pin = new ImagePin("sha256:1", null, "root", List.of(), List.of());

        ServiceSpec web = withManifest("services: {web: {image: a, environment: [A, C]}}")
                .web()
                .pinned(pin, image);

        assertThat(web.process().inherited()).isEqualTo(Map.of("B", "image"));
        assertThat(web.declared()).containsKey("unset variable A").doesNotContainKey("unset variable C");
    }

    private static Map<String, String> environment(FakeHost host) {
        return host.web().process().environment();
    }
}
