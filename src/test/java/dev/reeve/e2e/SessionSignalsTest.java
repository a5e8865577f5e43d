package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Checks how {@code run} and {@code exec} forward signals, and their exit codes. */
@ParameterizedClass
@MethodSource("runtimes")
class SessionSignalsTest extends EndToEnd {
    /** A script that prints each signal, and exits with 7 after SIGTERM. */
    static final String TRAPPING = "for s in HUP INT QUIT USR1; do trap \"echo $s\" $s; done;"
            + " trap 'echo cleaning; sleep 0.3; echo cleaned; exit 7' TERM; echo ready; while :; do sleep 0.1; done";

    @Parameter
    String runtime;

    static List<String> runtimes() {
        return List.of("process", "container");
    }

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    /** Starts {@code ./reeve ARGUMENTS sh -c SCRIPT}, and returns once the script has printed "ready". */
    static TestProcess start(TestBox box, String words, String script) {
        TestProcess job = box.start(Stream.of(
                        Stream.of("env", "--default-signal", box.launcher.toString()),
                        Stream.of(words.split(" ", -1)),
                        Stream.of("sh", "-c", script))
                .flatMap(part -> part)
                .toArray(String[]::new));
        eventually(() -> assertThat(job.out()).as(job::err).contains("ready"));
        return job;
    }

    /**
     * Checks that the command receives each signal and then SIGTERM, and that the client waits for the SIGTERM handler.
     */
    static void expectSignalsToReach(TestBox box, String words, List<String> signals) {
        TestProcess job = start(box, words, TRAPPING);
        for (String signal : signals) {
            TestBox.signal(job.id(), signal);
            eventually(() -> assertThat(job.out()).as(job::err).contains(signal));
        }
        TestBox.signal(job.id(), "TERM");
        assertThat(job.exits(7).out()).contains("cleaning").contains("cleaned");
    }

    @Test
    void signalsReachTheCommandAndItsExitCodeComesBack() {
        String image = runtime.equals("process")
                ? ""
                : "image: box, mem_limit: 128m, network_mode: none, runtime: " + runtime + ",";
        if (runtime.equals("microvm")) {
            TestKernel.isolateWithKernel(box);
        } else if (runtime.equals("container")) {
            TestImages.isolateWithImage(box);
        }
        box.shell("printf '#!/absent\\n' >orphan; chmod +x orphan");
        String mounted = runtime.equals("process") ? "" : "volumes: ['./orphan:/orphan:ro'],";
        box.manifest("""
                web: {%1$s %2$s command: sleep 600, stop_grace_period: 5m, stop_signal: SIGKILL}
                brief: {%1$s command: sleep 600, stop_grace_period: 300ms}
                wrapped: {%1$s command: sleep 600 %3$s}
                """.formatted(image, mounted, runtime.equals("process") ? "" : ", init: true"));
        box.reeve("up web");

        List<String> signals = List.of("USR1", "INT", "HUP", "QUIT");
        expectSignalsToReach(box, "run web", signals);
        expectSignalsToReach(box, "exec web", signals);

        TestProcess stubborn = start(box, "exec web", TRAPPING);
        TestBox.signal(stubborn.id(), "QUIT");
        eventually(() -> assertThat(stubborn.out()).contains("QUIT"));
        TestBox.signal(stubborn.id(), "QUIT");
        stubborn.exits(137);

        Map<String, Integer> codes =
                Map.of("absent", 127, "/absent", 127, "./orphan", 127, "/etc/passwd", 126, "/etc", 126);
        codes.forEach((program, code) -> box.startReeve("exec web " + program).exits(code));
        if (runtime.equals("microvm")) { // each run is a boot
            box.startReeve("run web absent").exits(127);
            return;
        }
        codes.forEach((program, code) -> box.startReeve("run web " + program).exits(code));
        box.startReeve("run wrapped absent").exits(127);
        box.startReeve("run wrapped /etc/passwd").exits(126);

        String deaf = "trap '' %s; echo ready; while :; do sleep 0.1; done";
        TestProcess killed = start(box, "run brief", deaf.formatted("TERM"));
        TestBox.signal(killed.id(), "TERM");
        assertThat(killed.exits(137).err()).contains("was killed 300ms after SIGTERM");
        TestProcess stopped = start(box, "run brief", deaf.formatted("HUP"));
        TestBox.signal(stopped.id(), "HUP");
        assertThat(stopped.awaitExit().err()).contains("was stopped 300ms after SIGHUP");
    }
}
