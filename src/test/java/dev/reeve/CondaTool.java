package dev.reeve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Path;

/** conda-forge's build of a program, for tests that need a version that Debian does not have. */
public final class CondaTool {
    private static final int NO_MICROMAMBA = 3;

    private CondaTool() {}

    /** Returns the directory that contains the package's programs. Skips the test if they cannot be installed here. */
    public static Path bin(String packageName) {
        try {
            Process script = new ProcessBuilder("scripts/conda-tool", packageName)
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            String directory = new String(script.getInputStream().readAllBytes(), UTF_8).strip();
            int code = script.waitFor();
            assumeTrue(code != NO_MICROMAMBA, "needs micromamba, to install " + packageName);
            assertThat(code).as("scripts/conda-tool " + packageName).isZero();
            return Path.of(directory);
        } catch (IOException | InterruptedException e) {
            throw new AssertionError("could not install " + packageName, e);
        }
    }
}
