package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * Runs the tests that need another kind of machine in {@code scripts/lab}. It runs alone, because emulation uses every
 * core.
 */
@Tag("lab")
@Isolated
@Timeout(value = 30, unit = TimeUnit.MINUTES)
class LabTest {
    private static TestProcess withoutInit;
    private static TestProcess underSystemd;
    private static TestProcess withKvm;

    /** Boots all three machines at once, because each mostly runs one process at a time. */
    @BeforeAll
    static void boot() {
        withoutInit = lab(List.of(), LabRunner.WithoutInit.class);
        underSystemd = lab(List.of("--systemd"), LabRunner.UnderSystemd.class);
        withKvm = lab(List.of(), MicrovmLabChecks.class);
    }

    private static TestProcess lab(List<String> options, Class<?> tests) {
        assumeTrue(
                System.getProperty("os.arch").equals("amd64"),
                "the lab runs this machine's programs, and emulates x86-64");
        Checkout.root();
        List<String> command = new ArrayList<>(List.of("scripts/lab"));
        command.addAll(options);
        command.addAll(List.of(
                Path.of(System.getProperty("java.home"), "bin/java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Dlab.checkout=" + Checkout.root(),
                "-Dlab.client=" + Checkout.plainClient(),
                "-Dlab.images=" + TestImages.directory(),
                "-Dlab.apparmor=" + TestAppArmor.directory(),
                "-Dlab.kernel=" + TestKernel.directory(),
                "-Dlab.firecracker="
                        + TestKernel.firecracker().map(Path::toString).orElse(""),
                "-cp",
                System.getProperty("java.class.path"),
                LabRunner.class.getName(),
                tests.getName()));
        return new TestProcess(command, Checkout.SOURCES, System.getenv(), Checkout.SOURCES.resolve("target"));
    }

    @Test
    void onAMachineWithOnlyCgroupV2() {
        assertThat(withoutInit.exits(0).out())
                .contains(
                        "passed: limitsApply",
                        "passed: containersRun",
                        "passed: containersAreConfined",
                        "passed: aVlanGoesThroughItsGateway",
                        "passed: theOverlayUsesTheKernelsWireguard");
    }

    @Test
    void onAMachineThatSystemdRuns() {
        assertThat(underSystemd.exits(0).out().lines())
                .filteredOn(line -> line.startsWith("passed: "))
                .hasSize(3);
    }

    @Test
    void aMicrovmRunsWithKvmOnAThinVolume() {
        assertThat(withKvm.exits(0).out()).contains("passed: volumesAreThin");
    }

    @Test
    void firecrackerBootsAnImageUnderItsJailer() {
        assumeTrue(
                TestKernel.firecracker().isPresent(),
                "no registry has Firecracker; put firecracker and jailer in PATH or in REEVE_TEST_FIRECRACKER_DIR");
        assertThat(withKvm.exits(0).out()).contains("Firecracker was jailed");
    }
}
