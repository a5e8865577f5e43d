package dev.reeve.host.image;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the parsing of Dockerfiles and of Buildah's output. In the tables, a semicolon ends a line. */
class BuildDecisionsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            from a AS one;FROM ONE;COPY --from=0 x y;COPY --from=b:1 x y          | a b:1
            ARG V=1 GIVEN=no;ARG I="a:$V";FROM ${I};RUN --mount=from=$GIVEN,dst=/ x | a:1 yes
            FROM unused AS x;FROM scratch;RUN --mount=type=cache --mount=from=a x | a
            FROM a AS goal;FROM later                                             | a
            FROM \\;# comment;;  --platform=$BUILDPLATFORM a                       | a
            ~# escape=`;FROM `; a;RUN c:\\;COPY --from=b x y~                      | a b
            FROM a;RUN <<-"X" cat <<Y;FROM b;X;FROM c;Y;COPY --from=d x y         | a d
            FROM a;RUN echo $((1 << 2)) "<<X";COPY --from=b x y;X                 | a b
            """)
    void onlyTheImagesThatTheTargetNeedsCount(String text, String images) {
        assertThat(dockerfile(text).uses()).map(Dockerfile.Use::name).containsExactly(images.split(" ", -1));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            COPY --link a b                    | COPY --link                | 41
            COPY --parents a b                 | COPY --parents             | 40
            ADD --exclude=*.md a b             | ADD --exclude              | 38
            ADD --checksum=sha256:1 http://a b | ADD --checksum             | 33
            ADD https://a/b.git#v1 b           | ADD of a Git repository    | 38
            RUN --network=none a               | RUN --network              | 30
            RUN --mount=target=.,rw a          | RUN --mount=type=bind,rw   | 39
            COPY <<A /a;text;A                 | a heredoc                  | 36
            HEALTHCHECK --start-interval=1s CMD a | HEALTHCHECK --start-interval | 37
            """)
    void newerSyntaxNamesTheReleaseThatItNeeds(String step, String syntax, int since) {
        List<DockerfileInstruction> steps = dockerfile("FROM a;" + step).instructions();

        assertThat(new BuildahVersion(1, since - 1).objectionTo(steps).orElseThrow())
                .contains(syntax + " (line 2 of the Dockerfile), which needs 1." + since);
        assertThat(new BuildahVersion(1, since).objectionTo(steps)).isEmpty();
    }

    @Test
    void anOldBuildahMayBuildTheSyntaxThatItSupports() {
        Dockerfile plain =
                dockerfile("FROM a AS unused;COPY --link a b;FROM a;RUN --mount=type=cache,rw,target=/c ln --link");

        assertThat(new BuildahVersion(1, 28).objectionTo(plain.instructions())).isEmpty();
        assertThat(new BuildahVersion(1, 41).missingFeatures()).isEmpty();
    }

    @Test
    void basesComeFirstAndSoDoDependencies() {
        assertThat(order("""
                web: {build: {dockerfile_inline: FROM docker.io/library/base}, depends_on: [db]}
                db: {image: db, depends_on: [setup]}
                base: {image: base, build: {dockerfile_inline: FROM base, additional_contexts: [a=docker-image://shop-lib]}}
                lib: {build: {dockerfile_inline: FROM a, additional_contexts: {a: 'service:setup'}}}
                setup: {build: {dockerfile_inline: FROM scratch}}
                """)).containsExactly("setup", "lib", "base", "web");
        assertThat(order("""
                web: {build: {dockerfile_inline: FROM a}, depends_on: [db]}
                db: {build: {dockerfile_inline: FROM a}}
                """)).containsExactly("db", "web");
    }

    @Test
    void aBaseMayDependOnWhatIsBuiltFromIt() {
        assertThat(order("""
                migrate: {build: {dockerfile_inline: FROM shop-web}}
                web: {build: {dockerfile_inline: FROM a}, depends_on: [migrate]}
                """)).containsExactly("web", "migrate");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            dockerfile_inline: FROM shop-b                   | image of the next: a -> b -> a
            additional_contexts: [x=service:a]               | Build cycle: a -> a
            additional_contexts: [x=service:dv]              | Did you mean 'db'?
            additional_contexts: [x=service:db]              | 'db' has no 'build'
            additional_contexts: ['x=oci-layout://y']        | reeve image load
            """)
    void impossibleBuildsAreRefused(String keys, String message) {
        assertThatThrownBy(() -> order(
                        "a: {build: {" + keys + "}}\nb: {build: {dockerfile_inline: FROM shop-a}}\ndb: {image: db}"))
                .hasMessageContaining(message);
    }

    @Test
    void aFailureNamesItsStepWithoutGoStructs() {
        List<String> shown = new ArrayList<>();
        BuildLog log = new BuildLog(shown::add);
        log.accept("[2/2] STEP 2/2: FOO x");
        log.accept("time=\"1\" level=error msg=\"+(UNHANDLED LOGLEVEL) &imagebuilder.Step{Env:[]string{}}\"");
        log.accept(
                "Error: building at STEP \"FOO \": Build error: Unknown instruction: \"FOO\" &imagebuilder.Step{Env:[]}");

        assertThat(log.cause(125)).isEqualTo("the step `FOO x` failed: Build error: Unknown instruction: \"FOO\"");
        assertThat(shown).hasSize(2).noneMatch(line -> line.contains("imagebuilder"));
    }

    @Test
    void aCommandsOwnErrorIsQuoted() {
        BuildLog log = new BuildLog(_ -> {});
        log.accept("an earlier step's warning");
        log.accept("STEP 2/2: RUN node \"a\": b");
        log.accept("Error: Cannot find module 'x'");
        log.accept("Error: building at STEP \"RUN node \\\"a\\\": b\": while running runtime: exit status 1");

        assertThat(log.cause(1)).endsWith("failed: exit status 1, after: Error: Cannot find module 'x'");
    }

    private static Dockerfile dockerfile(String lines) {
        String target = lines.contains("AS goal") ? "goal" : null;
        return new Dockerfile(
                lines.replace(";", "\r\n"),
                new ImageSource.Build("/shop", "Dockerfile", null, target, Map.of("GIVEN", "yes"), Map.of(), List.of()),
                LocalImages.hostPlatform());
    }

    private static List<String> order(String services) {
        Map<String, ImageSource> builds = new LinkedHashMap<>();
        Map<String, List<String>> dependsOn = new LinkedHashMap<>();
        for (ServiceSpec spec :
                FakeHost.withManifest("services:\n" + services.indent(2)).load().services()) {
            dependsOn.put(spec.name(), spec.dependencyNames());
            if (spec.requireContainer().image().build() != null) {
                builds.put(spec.name(), spec.requireContainer().image());
            }
        }
        return new BuildGraph(builds, dependsOn.keySet()).order(dependsOn);
    }
}
