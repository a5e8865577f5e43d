package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Checks that an interrupted start leaks nothing. A script wraps each host tool, and fails or kills the agent at a
 * chosen call.
 */
class ContainerLeaksTest extends EndToEnd {
    private static final String TOOL_FAILS = "exit 1";
    private static final String AGENT_DIES = "kill -9 $(cat $home/run/agent.pid)";

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @Test
    void aNewAgentRemovesUnfinishedImagesAndLeavesUdpFlowsAlone() {
        box.environment.put("PATH", box.directory.resolve("bin") + ":" + box.environment.get("PATH"));
        box.write("bin/conntrack", "#!/bin/sh\necho \"$@\" >>" + box.directory.resolve("calls"));
        box.shell("chmod +x bin/conntrack");
        TestImages.isolateWithImage(box);
        box.up("dns: {image: box, command: sleep 600, stop_signal: SIGKILL, ports: ['5353:53/udp']}");
        String flushes = box.read("calls");
        assertThat(flushes).contains("5353");
        TestBox.kill(box.agent());
        box.shell("mkdir -p \"$REEVE_HOME/state/images/drafts/left/bin\"; nft flush ruleset");

        box.reeve("agent start");

        eventually(() -> assertThat(box.shell("nft list ruleset").out()).contains("5353"));
        eventually(
                () -> assertThat(box.home().resolve("state/images/drafts/left")).doesNotExist());
        box.reeve("stop");
        assertThat(box.read("calls"))
                .as("one more, for the stop")
                .isEqualTo(flushes + flushes.lines().findFirst().orElseThrow() + "\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {TOOL_FAILS, AGENT_DIES})
    void aFailureOrACrashEarlyMidwayOrLateInAStartLeavesNothingBehind(String fault) {
        interruptStarts(fault, 5);
    }

    @ParameterizedTest
    @ValueSource(strings = {TOOL_FAILS, AGENT_DIES})
    @Tag("lab")
    void aFailureOrACrashAtAnyStepOfAStartLeavesNothingBehind(String fault) {
        interruptStarts(fault, 1);
    }

    /** Injects the fault at every {@code stride}th call of a host tool, and finally at the call of crun. */
    private void interruptStarts(String fault, int stride) {
        box.environment.remove("REEVE_SANITIZE"); // it starts about a hundred shims
        box.environment.put("PATH", box.directory.resolve("bin") + ":" + box.environment.get("PATH"));
        box.write("bin/tool", """
                #!/bin/sh
                home=%s directory=%s PATH=/usr/sbin:/usr/bin
                [ "$1" != --version ] || exec "${0##*/}" "$@"
                exec 9<$directory/bin/tool; flock 9 # some are called at once
                if [ -e $directory/step ]; then
                  echo "${0##*/}" >>$directory/calls
                  # crun is the last step, though not always the same one: the agent's own re-checks make calls too.
                  if [ $(wc -l <$directory/calls) = $(cat $directory/step) ] || [ ${0##*/} = crun ]; then rm $directory/step; %s; fi
                fi
                exec 9<&-
                exec "${0##*/}" "$@"
                """.formatted(box.home(), box.directory, fault));
        box.shell("chmod +x bin/tool; for tool in ip nft cp crun; do ln -s tool bin/$tool; done");
        TestImages.isolateWithImage(box);
        box.reeve("agent start");
        box.write("key", "hunter2");
        box.manifest(
                "web: {image: box, command: sleep 600, stop_signal: SIGKILL, ports: ['80:80'], volumes: [/home/app], secrets: [key], mem_limit: 32m}",
                "secrets: {key: {file: key}}");
        String baseline = TestImages.hostState(box);

        for (int step = 1; !box.read("calls").endsWith("crun\n"); step += stride) {
            box.write("calls", "");
            box.write("step", Integer.toString(step));
            TestProcess up = box.startReeve("up");
            up.exitCode();
            assertThat(box.directory.resolve("step"))
                    .as("step %d was reached, after %s%s", step, box.read("calls"), up.err())
                    .doesNotExist();
            String token = box.shell(
                            "grep -aso 'files=[^[:cntrl:]]*' $REEVE_HOME/state/instances/*/record || echo files=/absent")
                    .out();

            box.reeve("down --volumes");

            eventually(() ->
                    assertThat(TestImages.hostState(box)).as(box.read("calls")).isEqualTo(baseline));
            assertThat(Path.of(token.strip().substring("files=".length()))).doesNotExist();
        }
        assertThat(box.read("calls").lines()).contains("ip", "nft", "cp").hasSizeGreaterThan(6);
    }
}
