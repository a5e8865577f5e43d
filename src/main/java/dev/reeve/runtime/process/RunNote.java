package dev.reeve.runtime.process;

import dev.reeve.manifest.spec.Signal;
import java.time.Duration;

/**
 * What the agent writes down before it launches a run: all that a later agent needs to adopt it or clear it away.
 *
 * @param token random; it is in the environment of the run's processes
 * @param program the command's first word, and {@code workingDir} its folder, to explain a launch that fails
 */
record RunNote(
        long run,
        long revision,
        String bootId,
        String token,
        RunCgroups cgroups,
        Signal stopSignal,
        Duration stopGrace,
        String program,
        String workingDir) {
    static RunNote parse(String text) {
        Pairs pairs = Pairs.parse(text, "\0");
        return new RunNote(
                pairs.number("run"),
                pairs.number("revision"),
                pairs.text("boot"),
                pairs.text("token"),
                RunCgroups.parse(pairs),
                new Signal((int) pairs.number("stop_signal")),
                Duration.ofMillis(pairs.number("stop_grace_ms")),
                pairs.text("program"),
                pairs.text("working_dir"));
    }

    String format() {
        return String.join(
                "\0",
                "run=" + run,
                "revision=" + revision,
                "boot=" + bootId,
                "token=" + token,
                cgroups.format(),
                "stop_signal=" + stopSignal.number(),
                "stop_grace_ms=" + stopGrace.toMillis(),
                "program=" + program,
                "working_dir=" + workingDir);
    }
}
