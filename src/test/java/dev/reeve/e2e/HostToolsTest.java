package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import org.junit.jupiter.api.Test;

/** Checks where the agent finds host tools, and that a missing tool does not harm a healthy container. */
class HostToolsTest extends EndToEnd {
    private static final String PROBED = "web: {image: box, command: sleep 600, stop_signal: SIGKILL,"
            + " healthcheck: {test: [CMD, 'true'], interval: 200ms, retries: 1, timeout: 1m}}";

    /** Installs a crun that records its calls in a file next to it. */
    private void provideCrun(String directory) {
        box.shell("""
                mkdir %1$s; printf '#!/bin/sh\\necho >>%%s/calls; exec %%s "$@"' "$PWD/%1$s" "$(command -v crun)" >%1$s/crun
                chmod +x %1$s/crun
                """.formatted(directory));
    }

    private void awaitCallOf(String directory) {
        box.shell(": >" + directory + "/calls");
        eventually(() -> assertThat(box.read(directory + "/calls")).isNotEmpty());
    }

    @Test
    void theFirstAgentsPathStaysUntilTheSettingsNameAnother() {
        TestImages.isolate(box);
        provideCrun("first");
        provideCrun("second");
        box.shell("PATH=$PWD/first:$PATH \"$0\" image load <$IMAGES/box.tar");
        box.up(PROBED);
        ProcessId web = box.process("web");

        TestBox.kill(box.agent());
        box.shell("PATH=$PWD/second:/usr/bin \"$0\" status");
        awaitCallOf("first");
        box.shell("\"$0\" agent stop; PATH=$PWD/second:/usr/bin \"$0\" agent start");
        awaitCallOf("first");
        assertThat(box.read("second/calls")).isEmpty();

        box.writeSettings("tools: {path: ['" + box.directory.resolve("second") + "']}");
        box.restartAgent();
        awaitCallOf("second");
        assertThat(box.process("web")).isEqualTo(web);
    }

    @AsBothUsers
    void aProbeThatReeveCannotRunIsNotTheServicesFailure() {
        provideCrun("bin");
        box.writeSettings("tools: {crun: '" + box.directory.resolve("bin/crun") + "'}");
        TestImages.isolateWithImage(box);
        box.up(PROBED);
        ProcessId web = box.process("web");

        box.shell("mv bin/crun aside");
        eventually(() -> assertThat(box.reeve("status").out())
                .contains("its health check could not be run", "correct tools.crun"));
        box.shell("printf '#!/bin/sh\\nexit 1' >broken; chmod +x broken; mv broken bin/crun");
        eventually(() -> assertThat(box.reeve("status").out())
                .contains("its health check could not be run")
                .doesNotContain("tools.crun"));
        box.shell("mv aside bin/crun");

        eventually(() -> assertThat(box.service("web").get("reason").isNull()).isTrue());
        assertThat(box.process("web")).isEqualTo(web);
        assertThat(box.events()).noneMatch(event -> event.contains("unhealthy"));
    }

    @AsBothUsers
    void aProbeWhoseCommandIsMissingIsTheServicesFailure() {
        TestImages.isolateWithImage(box);
        String service = "%s: {%scommand: sleep 600, stop_signal: SIGKILL, start_timeout: 3s,"
                + " healthcheck: {test: [CMD, absent], restart: false}}\n";
        box.manifest(service.formatted("inside", "image: box, ") + service.formatted("plain", ""));

        box.startReeve("up").exits(1);

        eventually(() -> assertThat(box.services())
                .allMatch(one -> one.get("health").asString().equals("unhealthy")
                        && one.get("reason").asString().contains("absent")));
    }
}
