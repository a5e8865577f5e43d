package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.host.network.MeshScenario;
import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Path;
import java.util.List;

/**
 * Runs the checks of {@link LabTest} inside the lab. It does not use JUnit's engine, which takes a minute to start
 * there.
 */
final class LabRunner {
    private LabRunner() {}

    public static void main(String[] arguments) throws ReflectiveOperationException {
        for (Method test : Class.forName(arguments[0]).getDeclaredMethods()) {
            if (!Modifier.isPrivate(test.getModifiers())) {
                test.invoke(null);
                System.out.println(
                        "passed: " + test.getName() + ", at " + CurrentProcess.monotonicMillis() / 1000 + " s");
            }
        }
    }

    static final class WithoutInit {
        private WithoutInit() {}

        static void limitsApply() throws IOException {
            try (TestBox box = new TestBox(TestUser.ROOT)) {
                LimitsScenario.run(box);
            }
        }

        static void aVlanGoesThroughItsGateway() throws IOException {
            try (TestBox box = new TestBox(TestUser.ROOT)) {
                VlanScenario.run(box);
            }
        }

        static void theOverlayUsesTheKernelsWireguard() throws IOException, InterruptedException {
            try (TestBox box = new TestBox(TestUser.ROOT)) {
                MeshScenario.play(box, Checkout.launcher().resolveSibling("reeve-shim"));
            }
        }

        static void containersRun() throws IOException {
            try (TestBox box = new TestBox(TestUser.ROOT)) {
                TestImages.isolate(box);
                // The lab's root is an overlay, which cannot be the upper layer of another overlay.
                box.shell(
                        "mkdir -p $REEVE_HOME/state && mount -t tmpfs none $REEVE_HOME/state && \"$0\" image load $IMAGES/box.tar");
                ContainerScenario.run(box);
            }
        }

        static void containersAreConfined() throws IOException {
            try (TestBox box = new TestBox(TestUser.ROOT)) {
                AppArmorScenario.run(box);
            }
        }
    }

    static final class UnderSystemd {
        private UnderSystemd() {}

        static void aPlainUserHasLimitsSandboxesAndAUnit() throws IOException {
            try (TestBox box = new TestBox(TestUser.PLAIN_USER)) {
                // Start the user's systemd as a login would. PAM cannot do that for a user with no shell.
                String runtime = "/run/user/" + TestUser.NOBODY;
                box.startAsTester(List.of("sh", "-ec", """
                        install -d -m 700 -o %1$d %2$s
                        mkdir -p /run/systemd/system/user@.service.d
                        printf '[Unit]\\nDefaultDependencies=no\\n[Service]\\nPAMName=\\nEnvironment=XDG_RUNTIME_DIR=%2$s XDG_CONFIG_HOME=%3$s/.config\\n' >/run/systemd/system/user@.service.d/lab.conf
                        systemctl daemon-reload
                        systemctl start --job-mode=ignore-dependencies user@%1$d
                        """.formatted(TestUser.NOBODY, runtime, box.directory)))
                        .exits(0);
                box.environment.remove("REEVE_SYSTEMD");
                LimitsScenario.run(box);
                SandboxScenario.run(box);
                UnitScenario.run(box);
            }
        }

        static void stoppingTheAgentsWholeUnitDoesNotReachServices() throws IOException {
            try (TestBox box = new TestBox(TestUser.ROOT)) {
                box.environment.remove("REEVE_SYSTEMD");
                box.shell("systemd-run --unit=agent -p DefaultDependencies=no -E REEVE_HOME \"$0\" agent run");
                eventually(() -> assertThat(box.home().resolve("run/agent.pid")).exists());
                box.up("web: {command: sleep 600, mem_limit: 32m}\nplain: {command: sleep 600}");
                List<ProcessId> services = List.of(box.process("web"), box.process("plain"));
                String cgroup = TestFiles.read(
                                Path.of("/proc/" + services.getFirst().pid() + "/cgroup"))
                        .strip()
                        .substring("0::".length());
                assertThat(Path.of("/sys/fs/cgroup" + cgroup, "memory.max")).hasContent("33554432");

                box.shell("systemctl stop agent && systemctl daemon-reload && \"$0\" agent start");

                assertThat(List.of(box.process("web"), box.process("plain"))).isEqualTo(services);
                box.reeve("restart");
                assertThat(services).noneMatch(ProcessId::isAlive);
                eventually(() -> assertThat(Path.of("/sys/fs/cgroup" + cgroup.replaceFirst("(?<=\\.scope).*", "")))
                        .doesNotExist());
            }
        }

        static void aCgroupThatIsSharedIsLeftAloneAndTheServiceRunsUnlimited() throws IOException {
            try (TestBox box = new TestBox(TestUser.ROOT)) {
                assertThat(box.up("web: {command: sleep 600, pids_limit: 9}").err())
                        .contains("pids_limit not enforced", "holds processes");
            }
        }
    }
}
