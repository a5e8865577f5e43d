package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** Runs {@code scripts/install-packages} with the real apt, dpkg and service tools, in an overlay of this machine. */
class InstallPackagesTest extends EndToEnd {
    private static final String STATE = """
            cat /started /usr/sbin/policy-rc.d
            ls /etc/rc2.d/S*-server /etc/systemd/system/*.wants/*-server.service""";

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    private String inOverlay(String script) {
        return box.start("chroot", "root", "bash", "-ec", script).exits(0).out();
    }

    @Test
    void aNewServerIsNeitherStartedNorEnabledEvenIfTheInstallationIsInterrupted() {
        box.inNamespaces(
                List.of("--mount", "--net"),
                "bash '%1$s/src/test/resources/dev/reeve/e2e/debian-with-servers.sh' old-server new-server; cp '%1$s/scripts/install-packages' root"
                        .formatted(Checkout.SOURCES));
        inOverlay("apt-get update; apt-get install -y old-server");
        String before = inOverlay(STATE);
        assertThat(before).startsWith("old-server\n").contains("S01old-server", "wants/old-server.service");

        inOverlay("""
                set -m
                touch /pause
                /install-packages old-server new-server &
                until [ -e /paused ]; do kill -0 $!; sleep 0.05; done
                kill -KILL -$!
                rm /pause""");

        eventually(() -> inOverlay("dpkg --status new-server | grep 'ok installed'; dpkg --configure --pending"));
        assertThat(inOverlay(STATE)).isEqualTo(before);

        // This machine's policy allows even a disabled server to start, so only the links count here.
        inOverlay("apt-get install -y --reinstall new-server; sed -i /new-server/d /started");
        assertThat(inOverlay(STATE)).as("enabled servers after a later upgrade").isEqualTo(before);
    }

    @Test
    void aPlainUserIsToldToRunTheSameScriptAsRoot() {
        String script = Checkout.root().resolve("scripts/install-packages").toString();

        assertThat(box.shell("! %s %s bash absent-server"
                                .formatted(String.join(" ", TestUser.PLAIN_USER.prefix()), script))
                        .err())
                .endsWith("sudo " + script + " absent-server\n");
    }
}
