package dev.reeve.host.shim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.Errno;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LaunchFailureTest {
    private static LaunchFailure failure(String step, int errno) {
        return new LaunchFailure(step, errno, "", "./serve", "/shop");
    }

    @ParameterizedTest
    @CsvSource({
        "exec, 2, true, true",
        "exec, 13, true, false",
        "exec, 12, false, true",
        "working_dir, 2, true, true",
        "mounts, 22, false, false"
    })
    void theStepAndErrnoDecideWhoIsAtFaultAndWhetherARetryMayHelp(
            String step, int errno, boolean commandFault, boolean mayPass) {
        assertThat(FailureClassifier.DEFAULT.isCommandFault(failure(step, errno)))
                .isEqualTo(commandFault);
        assertThat(failure(step, errno).outcome().retryable()).isEqualTo(mayPass);
    }

    @Test
    void onlyASandboxIsToldToTurnItselfOff() {
        LaunchFailure failure = failure("namespaces", Errno.ENOSYS);

        assertThat(failure.reason())
                .contains("namespaces of its sandbox")
                .endsWith("needs Linux 5.12; or turn that part of sandbox off");
        assertThat(failure.describeStep("a container").toString())
                .contains("namespaces of a container")
                .doesNotContain("sandbox");
    }

    @Test
    void aLaunchersLogReplacesTheErrnoWithoutPrefixesOrControlCharacters(@TempDir Path directory) throws IOException {
        Files.writeString(directory.resolve("complaint"), "2026-01-02T03:04:05.6Z: first\u001b[0m\n\nreeve: second\n");
        LaunchTarget target = new LaunchTarget("launcher", "/", Optional.of(directory), FailureClassifier.DEFAULT);

        assertThat(target.failure(KeyValueText.parse("step=launcher errno=5", " "))
                        .reason())
                .isEqualTo("first?[0m; second");
    }
}
