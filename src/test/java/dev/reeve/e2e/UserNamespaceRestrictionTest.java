package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Simulates Ubuntu's restriction on user namespaces. A file replaces its sysctl. That mount partly covers
 * {@code /proc}, so a new user namespace is denied a mount, as on Ubuntu.
 */
class UserNamespaceRestrictionTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @Test
    void theErrorAndTheDoctorNameTheCauseAndTheProfileCoversThisBuild() {
        box.inMountNamespace("""
                release=$(cat /proc/sys/kernel/osrelease) boot=$(cat /proc/sys/kernel/random/boot_id)
                last=$(cat /proc/sys/kernel/cap_last_cap)
                mount -t tmpfs -o mode=755 none /proc/sys/kernel
                cd /proc/sys/kernel; umask 022; mkdir random
                echo $release >osrelease; echo $boot >random/boot_id; echo $last >cap_last_cap
                echo 1 >apparmor_restrict_unprivileged_userns""");
        List<String> words = List.of("apparmor_restrict_unprivileged_userns is 1", "doctor --apparmor-profile userns");
        box.manifest("web: {command: sleep 600, sandbox: true}");

        assertThat(box.startReeve("up").exits(1).err()).contains(words);
        assertThat(box.reeve("doctor --quick").out()).contains(words);
        assertThat(box.reeve("doctor --apparmor-profile userns").out())
                .containsPattern(
                        "profile reeve-shim-\\w{8} \"/\\S+/\\*/reeve-shim\" flags=\\(unconfined\\) \\{\n  userns,\n}");
    }
}
