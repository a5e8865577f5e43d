package dev.reeve.driver.container;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.Errno;
import dev.reeve.host.shim.LaunchFailure;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CrunErrorsTest {
    private final CrunErrors errors = new CrunErrors();

    private static LaunchFailure failure(String step, String log) {
        return new LaunchFailure(step, Errno.ENOSYS, log, "crun", "/");
    }

    @ParameterizedTest
    @CsvSource({
        "executable file `serve` not found in $PATH: No such file or directory, true, true",
        "open executable: Permission denied, true, false",
        "chdir: No such file or directory, true, false",
        "mount `proc` to `/proc`: No such file or directory, false, false"
    })
    void crunsMessageShowsWhetherTheCommandIsAtFault(String log, boolean commandFault, boolean notFound) {
        assertThat(errors.isCommandFault(failure("launcher", log))).isEqualTo(commandFault);
        assertThat(errors.isNotFound(failure("launcher", log))).isEqualTo(notFound);
    }

    @Test
    void anExecThatFailsAfterCrunReportedSuccessIsRecognised() {
        assertThat(errors.neverRan(failure("", "exec container process `/start`: Exec format error")))
                .isTrue();
        assertThat(errors.neverRan(failure("", "some warning"))).isFalse();
        assertThat(errors.lateFailureCode(1, "exec container process `/start`: No such file or directory\n"))
                .hasValue(127);
        assertThat(errors.lateFailureCode(1, "ERROR (catatonit:2): failed to exec pid1: Permission denied\n"))
                .hasValue(126);
    }

    @Test
    void aCommandThatMerelyPrintsSuchAMessageKeepsItsExitCode() {
        assertThat(errors.lateFailureCode(2, "exec container process: No such file\n"))
                .isEmpty();
        assertThat(errors.lateFailureCode(1, "exec container process: No such file\nmore output\n"))
                .isEmpty();
    }

    @Test
    void aFailedTrialIsExplainedInTermsOfContainers() {
        assertThat(ContainerRequirements.explain(failure("mounts", ""), Path.of("/state"))
                        .toString())
                .startsWith("no overlay can be mounted in /state");
        assertThat(ContainerRequirements.explain(failure("user_namespace", ""), Path.of("/state"))
                        .toString())
                .startsWith("a container needs user namespaces")
                .doesNotContain("sandbox");
        assertThat(TrialContainer.problemIn(List.of("write=30", "thread=0"))).isEmpty();
        assertThat(TrialContainer.problemIn(List.of("write=0", "thread=0"))
                        .orElseThrow()
                        .cause())
                .contains("could write");
    }
}
