package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** The kernel for microVMs, which Reeve fetches from the distribution once for all tests. */
final class TestKernel {
    /** In the lab, a system property names the host's copy. */
    private static Path directory =
            Optional.ofNullable(System.getProperty("lab.kernel")).map(Path::of).orElse(null);

    private TestKernel() {}

    /** Returns the directory that contains {@code vmlinux} and {@code modules}. */
    static synchronized Path directory() {
        assumeTrue(CurrentProcess.architecture().equals("amd64"), "microVMs need an x86-64 machine");
        assertThat(System.getProperty("excludedGroups", ""))
                .as("a test that boots a guest must have @Tag(\"lab\")")
                .doesNotContain("lab");
        if (directory == null) {
            Path made = Checkout.scratchDirectory();
            Runtime.getRuntime().addShutdownHook(new Thread(() -> Checkout.delete(made)));
            String script = """
                    export REEVE_HOME=$0/home REEVE_SYSTEMD=no
                    mkdir -p $REEVE_HOME/etc $REEVE_HOME/state
                    echo 'microvm: {vmm: emulation}' >$REEVE_HOME/etc/agent.yaml
                    "$1" doctor
                    mv $REEVE_HOME/state/microvm/kernels/* $0/kernel
                    chmod -R a+rX $0/kernel""";
            TestProcess doctor = new TestProcess(
                    List.of(
                            "sh",
                            "-ec",
                            script,
                            made.toString(),
                            Checkout.launcher().toString()),
                    made,
                    System.getenv(),
                    made);
            assertThat(doctor.exits(0).out()).containsPattern("microvms +ok +QEMU's emulation booted Linux \\d");
            directory = made.resolve("kernel");
        }
        return directory;
    }

    /** Returns agent settings that use this kernel. {@code more} adds keys to {@code microvm}. */
    static String settings(String more) {
        return "microvm: {kernel: %1$s/vmlinux, modules: %1$s/modules, %2$s}\n".formatted(directory(), more);
    }

    /** Like {@link TestImages#isolateWithImage}, but also sets up emulated microVMs. */
    static void isolateWithKernel(TestBox box) {
        box.writeSettings(settings("vmm: emulation"));
        TestImages.isolateWithImage(box);
    }

    /** Finds a directory that has both Firecracker and its jailer. */
    static Optional<Path> firecracker() {
        String directories = System.getProperty(
                "lab.firecracker",
                System.getenv().getOrDefault("REEVE_TEST_FIRECRACKER_DIR", "") + ":" + System.getenv("PATH"));
        return Pattern.compile(":")
                .splitAsStream(directories)
                .filter(name -> !name.isEmpty())
                .map(Path::of)
                .filter(place ->
                        Files.isExecutable(place.resolve("firecracker")) && Files.isExecutable(place.resolve("jailer")))
                .findFirst();
    }

    static ProcessId vmmOf(TestBox box, String service) {
        return ProcessId.of(box.service(service).at("/microvm/vmm_pid").asInt()).orElseThrow();
    }

    /**
     * Checks that the VMM has a separate user, root and network, no capabilities, and a seccomp filter. Returns the
     * files in its root.
     */
    static List<String> expectJailed(TestBox box, ProcessId vmm) {
        assertThat(TestFiles.read(Path.of("/proc/" + vmm.pid() + "/status")))
                .containsPattern("Uid:(\t\\d{10}){4}\n")
                .contains("CapEff:\t0000000000000000", "Seccomp:\t2");
        assertThat(box.shell("readlink /proc/{self," + vmm.pid() + "}/ns/net")
                        .out()
                        .lines())
                .hasSize(2)
                .doesNotHaveDuplicates();
        return box.shell("ls /proc/" + vmm.pid() + "/root/").out().lines().toList();
    }
}
