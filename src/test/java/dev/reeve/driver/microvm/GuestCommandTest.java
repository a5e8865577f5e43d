package dev.reeve.driver.microvm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.driver.TestHost;
import dev.reeve.driver.common.ContainerContext;
import dev.reeve.host.network.NetworkAttachment;
import dev.reeve.host.shim.MountStep;
import dev.reeve.host.shim.MountStep.Kind;
import dev.reeve.host.shim.ShimRequests;
import dev.reeve.host.vm.GuestScript;
import dev.reeve.host.vm.GuestScripts;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GuestCommandTest {
    @TempDir
    Path directory;

    private ContainerContext guest(String keys) {
        return new TestHost(directory).container("runtime: microvm, " + keys);
    }

    private List<String> mainCommand(String keys) {
        ContainerContext context = guest(keys);
        return ShimRequests.fields(new GuestCommand(context).main(context.run().mainCommand(), false));
    }

    @Test
    void theServiceRunsAsItsUserUnderAReaperWithAContainersRestrictions() {
        assertThat(mainCommand("stop_signal: SIGINT"))
                .contains(
                        "user=70:71",
                        "group=72",
                        "contained=1",
                        "under_reaper=1",
                        "stop_signal=2",
                        "cgroup=/sys/fs/cgroup/service",
                        "mount=input")
                .anyMatch(field -> field.startsWith("capabilities="))
                .containsSequence("mount=mask", "source=", "target=/proc/kcore");
    }

    @Test
    void declaredKeysLiftTheReaperAndTheRestrictions() {
        assertThat(mainCommand("init: false, privileged: true, stdin_open: true"))
                .contains("under_reaper=0")
                .doesNotContain("mount=mask", "mount=nodev", "mount=input")
                .noneMatch(field -> field.startsWith("capabilities="));
    }

    @Test
    void aServiceThatCannotCreateTunIsGivenTheNode() {
        MountStep tun = new MountStep(Kind.NODE, "10:200", Path.of("/dev/net/tun"));

        assertThat(GuestSystemMounts.of(
                        guest("cap_add: [NET_ADMIN], cap_drop: [MKNOD]").container(), false))
                .contains(tun);
        assertThat(GuestSystemMounts.of(guest("cap_add: [NET_ADMIN]").container(), false))
                .doesNotContain(tun)
                .anyMatch(step -> step.kind() == Kind.JAIL);
        assertThat(GuestSystemMounts.of(guest("").container(), false)).noneMatch(step -> step.kind() == Kind.JAIL);
    }

    @Test
    void theGuestGetsItsAddressRouteAndLimitsBeforeItsRootIsSealed() throws IOException {
        ContainerContext context = guest("mem_limit: 256m, pids_limit: 50, read_only: true");
        NetworkAttachment.Link link =
                new NetworkAttachment.Link("eth0", "02:00:00:00:00:01", "10.208.0.2", 22, 1400, List.of());
        NetworkAttachment network = new NetworkAttachment(
                Optional.empty(), List.of(), "", List.of(link), Optional.of("10.208.0.1"), "", "", Optional.empty());
        GuestScript setup = new GuestScript();

        GuestSettings.addTo(setup, context, network, context.run().mainCommand());

        assertThat(GuestScripts.steps(setup))
                .containsSubsequence(
                        "address eth0 10.208.0.2 255.255.252.0 1400",
                        "route 10.208.0.1",
                        "write /proc/sys/kernel/hostname web",
                        "write /sys/fs/cgroup/service/memory.max 268435456",
                        "write /sys/fs/cgroup/service/pids.max 50")
                .endsWith("folder /app", "seal /");
    }
}
