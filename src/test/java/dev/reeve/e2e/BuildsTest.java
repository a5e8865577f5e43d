package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.CondaTool;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Builds images with real versions of Buildah, in a network that has no registry. */
class BuildsTest extends EndToEnd {
    private static final String IDLE = "x-idle: &idle {command: sleep 600, stop_signal: SIGKILL, network_mode: none}\n";
    private static final String NEW_SYNTAX = """
            FROM box AS box
            RUN --mount=type=bind,target=/sources,rw touch /sources/leak /staged
            FROM box
            COPY --link word /word
            RUN <<END
            echo heredoc >>/word
            END
            """;

    @Test
    void imagesAreBuiltAfterTheirBasesAndAgainWhenThoseChange() {
        TestImages.isolateWithImage(box);
        box.write("base/Dockerfile", "FROM box\nCOPY word /base\nHEALTHCHECK --interval=1s CMD true\n");
        box.write("base/word", "one\n");
        box.write("extra/word", "folder\n");
        box.write("Dockerfile", """
                ARG BASE
                FROM ${BASE}
                COPY --from=tools /tool /
                RUN --mount=from=extra,target=/extra cp /extra/word /word
                """);
        box.write("compose.yaml", IDLE + """
                services:
                  web:
                    <<: *idle
                    build: {args: [BASE=team/base], additional_contexts: [tools=service:tools, extra=./extra]}
                  base: {<<: *idle, image: team/base, build: base}
                  tools: {profiles: [build], build: {dockerfile_inline: "FROM box:latest\\nRUN echo tool >/tool"}}
                """);

        box.reeve("up --pull");
        assertThat(box.execIn("web", "cat /base /tool /word")).isEqualTo("one\ntool\nfolder\n");
        assertThat(box.service("web").get("health").asString()).isEqualTo("healthy");
        assertThat(box.services()).hasSize(2);

        box.reeve("image rm shop-tools");
        assertThat(box.reeve("up").out()).contains("nothing changed");

        box.write("base/word", "two\n");
        box.reeve("up --build base");
        box.stopAgent();
        box.reeve("up");
        assertThat(box.execIn("web", "cat /base")).isEqualTo("two\n");
    }

    @AsBothUsers
    void aNewBuildahBuildsBuildKitsSyntaxWithNoOtherPackage() {
        box.writeSettings("tools: {buildah: " + CondaTool.bin("buildah").resolve("buildah") + "}");
        TestImages.isolateWithImage(box);
        box.startAsTester(
                        List.of(
                                "nsenter",
                                "--mount",
                                "--target=" + box.namespacePid(),
                                "sh",
                                "-ec",
                                "for directory in /etc/containers /usr/share/containers; do [ ! -d $directory ] || mount -t tmpfs none $directory; done"))
                .exits(0);
        box.write("word", "linked\n");
        box.write("Dockerfile", NEW_SYNTAX);
        box.write("compose.yaml", IDLE + "services: {web: {<<: *idle, build: .}}");

        box.reeve("up");

        assertThat(box.execIn("web", "cat /word; ls /staged")).isEqualTo("linked\nheredoc\n/staged\n");
        box.shell("test ! -e leak");
        expectCauseOfFailure();
    }

    @Test
    void anOldBuildahIsNamedWithWhatToInstall() {
        TestImages.isolateWithImage(box);
        assumeTrue(
                box.shell("buildah --version").out().matches("(?s).*version 1\\.[23]\\d\\..*"), "needs an old Buildah");
        box.write("Dockerfile", NEW_SYNTAX);
        box.write("compose.yaml", "services: {web: {build: .}}");

        assertThat(box.startReeve("up").exits(1).err().lines())
                .last()
                .asString()
                .contains("too old for COPY --link (line 4 of the Dockerfile)", "conda-forge", "tools.buildah");
        assertThat(box.shell("\"$0\" doctor || true").out()).contains("COPY --link", "conda-forge");
        expectCauseOfFailure();
    }

    private void expectCauseOfFailure() {
        box.write("Dockerfile", "FROM box\nRUN echo no such $((6 * 7)) >&2; exit 3\n");
        String cause = "the step `RUN echo no such $((6 * 7)) >&2; exit 3` failed: exit status 3, after: no such 42";

        for (String command : List.of("up --build", "up --build --json")) {
            assertThat(box.startReeve(command).exits(1).err().lines())
                    .last()
                    .asString()
                    .contains(cause);
        }
    }
}
