package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.driver.container.AppArmor;
import dev.reeve.testing.TestFiles;
import java.nio.file.Path;

/** Checks containers on a host with AppArmor. It loads profiles into the kernel, so it runs only in the lab. */
public final class AppArmorScenario {
    private static final String CONFINED = AppArmor.PROFILE + " (enforce)";

    private AppArmorScenario() {}

    /** Installs the parser in the lab, and loads these profiles. */
    public static void load(TestBox box, String profiles) {
        box.write("profiles", profiles);
        box.shell("""
                set -e
                mountpoint -q /sys/kernel/security || mount -t securityfs none /sys/kernel/security
                cp %1$s/apparmor_parser /usr/sbin/; cp -a %1$s/apparmor.d /etc/
                apparmor_parser --replace --skip-cache profiles""".formatted(TestAppArmor.directory()));
    }

    static void run(TestBox box) {
        load(box, """
                abi <abi/3.0>,
                profile of-host /opt/cat flags=(attach_disconnected) { /** rm, deny /etc/hostname r, }
                profile own flags=(attach_disconnected) { file, capability, signal, }""");
        TestImages.isolate(box);
        // The lab's root is an overlay, which cannot be the upper layer of another overlay.
        box.shell(
                "mkdir -p $REEVE_HOME/state && mount -t tmpfs none $REEVE_HOME/state && \"$0\" image load $IMAGES/box.tar");
        CrunTest.compileSyscalls(box);
        box.shell("cp $(command -v busybox) cat");
        box.up("""
                web: &web
                  image: box
                  command: [sh, -c, "trap 'echo stopped; exit' TERM; sleep 600 & wait"]
                  network_mode: none
                  cap_add: [SYS_ADMIN]
                  volumes: ["./cat:/opt/cat:ro", "./syscalls:/syscalls:ro"]
                  healthcheck: {test: [CMD-SHELL, "cat /proc/self/attr/current >/probed"], interval: 20s, timeout: 5m}
                  start_timeout: 10m
                open: {<<: *web, security_opt: ["apparmor:unconfined"]}
                named: {<<: *web, privileged: true, security_opt: [apparmor=own]}
                """);

        assertThat(box.execIn("web", """
                        cat /proc/1/attr/current /probed
                        /opt/cat /proc/self/attr/current /etc/hostname
                        mount -t tmpfs none /tmp 2>/dev/null || echo no mount
                        sleep 600 & kill $! && readlink /proc/1/cwd
                        /syscalls | grep socketcall""").lines())
                .containsExactly(
                        CONFINED,
                        CONFINED,
                        CONFINED,
                        "web-1",
                        "no mount",
                        "/",
                        "socketcall alg=13",
                        "socketcall inet=0");
        assertThat(box.execIn(
                        "open",
                        "/opt/cat /proc/1/attr/current /proc/self/attr/current; /opt/cat /etc/hostname 2>&1 || true"))
                .as("without a profile, the host's attaches by path")
                .contains("unconfined", "of-host (enforce)", "Permission denied");
        assertThat(label(box.process("named"))).isEqualTo("own (enforce)");

        ProcessId before = box.process("web");
        box.shell("printf %s >/sys/kernel/security/apparmor/.remove".formatted(AppArmor.PROFILE));
        assertThat(box.execIn("web", "cat /proc/self/attr/current")).isEqualTo(CONFINED + "\n");
        box.reeve("restart web");
        assertThat(box.process("web")).isNotEqualTo(before);
        assertThat(label(box.process("web"))).isEqualTo(CONFINED);
        box.reeve("stop web");
        eventually(() -> assertThat(box.logs("web")).isEqualTo("stopped\nstopped\n"));
    }

    private static String label(ProcessId process) {
        return TestFiles.read(Path.of("/proc/" + process.pid() + "/attr/current"))
                .strip();
    }
}
