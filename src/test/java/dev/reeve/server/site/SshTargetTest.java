package dev.reeve.server.site;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.error.InvalidValueException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SshTargetTest {
    private FakeMachines machines;
    private SshTarget box;

    @BeforeEach
    void createMachines(@TempDir Path root) throws IOException {
        machines = FakeMachines.in(root);
        box = machines.local().at("box");
    }

    @Test
    void argumentsReachTheRemoteScriptUnchanged() throws Exception {
        String[] arguments = {"two words", "it's", "$(echo x)", "", "*", "a\nb", "\\", "~", "-n"};

        assertThat(box.shell("printf '%s|' \"$@\"", arguments).text()).isEqualTo(String.join("|", arguments) + "|");
    }

    @Test
    void onlyAnAttendedCommandMayPrompt() throws IOException {
        assertThat(box.shell("true").words())
                .contains("-T", "-oBatchMode=yes")
                .endsWith("--", "box", "sh -c true reeve");
        assertThat(box.attended(true, "true", List.of())).contains("-t").doesNotContain("-oBatchMode=yes");
    }

    @Test
    void aDestinationCannotBeAnOption() {
        assertThatThrownBy(() -> box.at("-v")).isInstanceOf(InvalidValueException.class);
    }

    @ParameterizedTest
    @CsvSource({
        "Connection refused, true",
        "Could not resolve hostname box, true",
        "Permission denied (publickey)., false",
        "Too many authentication failures, false",
        "Host key verification failed., false"
    })
    void aMachineThatRefusesTheLoginExists(String error, boolean mayNotExist) throws Exception {
        machines.write("box/ssh-error", "a banner\n" + error + "\n");

        UnreachableReason reason = UnreachableReason.of(box).orElseThrow();

        assertThat(reason.reason()).isEqualTo("cannot reach it: " + error);
        assertThat(reason.mayNotExist()).isEqualTo(mayNotExist);
    }

    @Test
    void aWrongHostKeyEndsTheWaitForABoot() throws Exception {
        machines.write("box/ssh-error", "Host key verification failed.\n");

        assertThat(UnreachableReason.afterBoot(box, note -> {
                    throw new AssertionError(note);
                }))
                .isPresent();
    }
}
