package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Provides Debian's ufw and firewalld inside a test's namespaces, with a private /etc, /run and D-Bus. */
record TestFirewalls(TestBox box) {
    /** The filter rules that Docker 20.10 to 27 make for the default bridge. */
    static final String DOCKER = """
            iptables-restore --noflush <<END
            *filter
            :FORWARD DROP [0:0]
            :DOCKER - [0:0]
            :DOCKER-ISOLATION-STAGE-1 - [0:0]
            :DOCKER-ISOLATION-STAGE-2 - [0:0]
            :DOCKER-USER - [0:0]
            -I FORWARD -i docker0 -o docker0 -j ACCEPT
            -I FORWARD -i docker0 ! -o docker0 -j ACCEPT
            -I FORWARD -o docker0 -j DOCKER
            -I FORWARD -o docker0 -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
            -I FORWARD -j DOCKER-ISOLATION-STAGE-1
            -I FORWARD -j DOCKER-USER
            -A DOCKER-ISOLATION-STAGE-1 -i docker0 ! -o docker0 -j DOCKER-ISOLATION-STAGE-2
            -A DOCKER-ISOLATION-STAGE-1 -j RETURN
            -A DOCKER-ISOLATION-STAGE-2 -o docker0 -j DROP
            -A DOCKER-ISOLATION-STAGE-2 -j RETURN
            -A DOCKER-USER -j RETURN
            COMMIT
            END
            """;

    TestFirewalls {
        assertThat(box.namespacePid()).as("the sandbox's own namespaces").isNotZero();
        String packages = new TestProcess(
                        List.of("scripts/test-firewalls"), Checkout.SOURCES, System.getenv(), box.directory)
                .exits(0)
                .out()
                .strip();
        box.shell("""
                set -e
                packages=%s
                mount -t tmpfs none /var/log
                mkdir /var/log/{upper,work}
                mount -t overlay none -o lowerdir=$packages/etc:/etc,upperdir=/var/log/upper,workdir=/var/log/work /etc
                mount --bind /dev/net/resolver /etc/resolv.conf
                mount -t overlay none -o lowerdir=$packages/usr:/usr /usr
                """.formatted(packages));
        box.shell("mountpoint -q /run/netns || mount -t tmpfs none /run");
    }

    void useLegacyIptables() {
        box.shell("for name in ip{,6}tables; do for end in '' -save -restore; do"
                + " ln -sf /usr/sbin/$name-legacy$end /etc/alternatives/$name$end; done; done");
    }

    void startBus() {
        box.write("bus.conf", """
                <busconfig>
                  <type>system</type>
                  <listen>unix:path=/run/dbus/system_bus_socket</listen>
                  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
                </busconfig>
                """);
        box.shell("mkdir -p /run/dbus && mount -t tmpfs none /run/dbus");
        TestProcess bus = box.start("dbus-daemon", "--config-file=bus.conf", "--nofork", "--print-address");
        eventually(() -> assertThat(bus.out()).as(bus.err()).contains("unix:"));
    }

    TestProcess startFirewalld() {
        TestProcess daemon = box.start("firewalld", "--nofork", "--nopid");
        eventually(() -> box.start("firewall-cmd", "--state").exits(0));
        return daemon;
    }

    /** Expects exactly one message, and runs the command that it suggests. */
    void applySuggestion(List<String> messages) {
        assertThat(messages).hasSize(1);
        Matcher command = Pattern.compile("run `([^`]+)`").matcher(messages.getFirst());
        assertThat(command.find()).as(messages.getFirst()).isTrue();
        box.shell(command.group(1));
    }
}
