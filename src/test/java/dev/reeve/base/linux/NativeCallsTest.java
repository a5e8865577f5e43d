package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.value.Port;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.UserDefinedFileAttributeView;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NativeCallsTest {
    @TempDir
    Path directory;

    static final class Replaced {
        public static void main(String[] arguments) throws Exception {
            CurrentProcess.exec(
                    List.of("/bin/sh", "-c", "printf '%s,' \"$0\" \"$WORD\"", "two words"), Map.of("WORD", "é"));
        }
    }

    @Test
    void execPassesItsArgumentsAndEnvironment() throws Exception {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        List<String> command = List.of(
                java,
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path"),
                Replaced.class.getName());

        assertThat(new HostCommand(command, Map.of(), directory).text()).isEqualTo("two words,é,");
    }

    @Test
    void aFailureNamesTheCallAndItsErrno() {
        assertThatThrownBy(() -> Directories.sync(directory.resolve("missing")))
                .hasMessage("open: no such file or directory");
    }

    @Test
    void directoriesAreExchanged() throws Exception {
        Path full = Files.createDirectory(directory.resolve("full"));
        Path empty = Files.createDirectory(directory.resolve("empty"));
        Files.createFile(full.resolve("file"));

        Directories.exchange(full, empty);

        assertThat(full).isEmptyDirectory();
        assertThat(empty.resolve("file")).exists();
    }

    @Test
    void aDescriptorWritesEveryByteOfAText() throws Exception {
        Path file = Files.createFile(directory.resolve("file"));

        try (Descriptor descriptor = Descriptor.open(file, 1)) {
            descriptor.write("café\n");
        }

        assertThat(Files.readString(file, UTF_8)).isEqualTo("café\n");
    }

    @Test
    void extendedAttributesAreSetAndCleared() throws Exception {
        var attributes = Files.getFileAttributeView(
                Files.createFile(directory.resolve("file")), UserDefinedFileAttributeView.class);

        try (OpenDirectory open = OpenDirectory.open(directory)) {
            open.setAttribute("file", "user.binary", "a\0\u00ff");
            open.setAttribute("file", "user.empty", "");
            assertThat((byte[]) Files.getAttribute(directory.resolve("file"), "user:binary"))
                    .containsExactly('a', 0, -1);
            open.clearAttributes("file");
        }

        assertThat(attributes.list()).isEmpty();
    }

    @Test
    void theCurrentUserIsFoundByNumberAndByName() throws Exception {
        UserAccount account = UserAccount.resolve(Integer.toString(CurrentProcess.uid()));

        assertThat(account.groups()).contains(account.gid());
        assertThat(UserAccount.resolve(account.name())).isEqualTo(account);
        assertThatThrownBy(() -> UserAccount.resolve("no-such-user")).hasMessageContaining("There is no user");
    }

    @Test
    void kernelStructsAreRead() throws Exception {
        assertThat(MountTable.isInMemory(Path.of("/proc"))).isFalse();
        assertThat(MountTable.restrictions(directory)).doesNotContain("ro");
        assertThat(FileLocks.holder(Files.createFile(directory.resolve("lock"))))
                .isEmpty();
        assertThat(CurrentProcess.threadCpuNanos()).isPositive();
        assertThat(CurrentProcess.totalMemoryBytes()).isGreaterThan(100 << 20);
        assertThat(DescriptorLimit.isNearlyReached()).isFalse();
    }

    @Test
    void aListeningSocketNamesItsProcess() throws Exception {
        ProcessId self = ProcessId.of((int) ProcessHandle.current().pid()).orElseThrow();
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Port port = Port.parse(Integer.toString(server.getLocalPort()));

            assertThat(ListeningSocket.isBoundBy(self, port)).isTrue();
            assertThat(ListeningSocket.allOfTcp())
                    .filteredOn(socket -> socket.port().overlaps(port))
                    .extracting(ListeningSocket::holder)
                    .contains("java (PID " + self.pid() + ")");
        }
    }

    @Test
    void aStructIsNeverSmallerThanRequested() {
        assertThat(Libc.struct(12).byteSize()).isEqualTo(16);
    }
}
