package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class HostProgramTest {
    /** Takes every descriptor, and gives them back one by one until a program starts. */
    static final class Starved {
        public static void main(String[] arguments) throws Exception {
            // Classes come from a folder here, so loading one takes a descriptor.
            ErrnoException _ = new ErrnoException("open", Errno.ENOENT);
            HostProgram.start(List.of("true"), Map.of()).waitFor();
            ProcessId self = ProcessId.of((int) ProcessHandle.current().pid()).orElseThrow();
            System.out.println("lives: " + self.isAlive());
            Deque<FileInputStream> held = new ArrayDeque<>();
            try {
                while (true) {
                    held.push(new FileInputStream("/dev/zero"));
                }
            } catch (IOException exhausted) {
                System.out.println("lives with none left: " + self.isAlive());
                while (!starts() && !held.isEmpty()) {
                    held.pop().close();
                }
            }
            System.out.println("stdin is " + Files.readSymbolicLink(Path.of("/proc/self/fd/0")));
        }

        private static boolean starts() throws InterruptedException {
            try {
                return HostProgram.start(List.of("true"), Map.of()).waitFor() == 0;
            } catch (IOException refused) {
                System.out.println(refused.getMessage());
                return false;
            }
        }
    }

    @Test
    void withNoDescriptorsLeftAStartClosesNoneThatIsInUseAndNoProcessPassesForDead() throws Exception {
        ProcessBuilder builder = new ProcessBuilder(
                        "prlimit",
                        "--nofile=400",
                        System.getProperty("java.home") + "/bin/java",
                        "--enable-native-access=ALL-UNNAMED",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Starved.class.getName())
                .redirectInput(Path.of("/dev/null").toFile())
                .redirectErrorStream(true);
        // Fresh memory is then all zeros, so that a stray close hits stdin.
        builder.environment().put("GLIBC_TUNABLES", "glibc.malloc.perturb=255:glibc.malloc.tcache_count=0");

        String output = new String(builder.start().getInputStream().readAllBytes(), UTF_8);

        assertThat(output)
                .containsIgnoringCase("too many open files")
                .contains("lives with none left: true")
                .endsWith("stdin is /dev/null\n");
    }
}
