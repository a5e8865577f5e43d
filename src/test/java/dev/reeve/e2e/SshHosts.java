package dev.reeve.e2e;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Simulated hosts that a test reaches over SSH. Each has its own network and mount namespaces, home and sshd, and has
 * no Java. A host is 10.9.N.2, and is connected only to its parent, 10.9.N.1.
 */
record SshHosts(TestBox box) {
    SshHosts {
        box.environment.remove("REEVE_SANITIZE"); // a tarball's programs must not need the sanitizer libraries
        box.inNamespaces(List.of("--net", "--mount"), """
                ip link set lo up
                mount -t tmpfs none /run; mkdir -m 755 /run/sshd
                ssh-keygen -qt ed25519 -N '' -f key
                echo "* $(cat key.pub)" >known
                printf '%s\\n' "IdentityFile $PWD/key" "UserKnownHostsFile $PWD/known" 'Host hub' 'HostName 10.9.1.2' >ssh_config
                mount --bind ssh_config /etc/ssh/ssh_config""");
    }

    /**
     * Adds a host, and returns the prefix that runs a command on it. {@code parent} is another host's prefix, or empty.
     */
    String add(String name, int number, String parent) {
        Path home = box.directory.resolve(name);
        box.write(name + "/sshd_config", """
                HostKey %1$s/key
                AuthorizedKeysFile %1$s/key.pub
                StrictModes no
                UsePAM no
                PidFile %2$s/sshd.pid
                SetEnv HOME=%2$s REEVE_HOME=%2$s/reeve REEVE_SYSTEMD=no PATH=/usr/local/bin:/usr/bin:/bin
                """.formatted(box.directory, home));
        box.start(
                "unshare",
                "--net",
                "--mount",
                "sh",
                "-ec",
                "for directory in /usr/lib/jvm /opt /usr/local/bin /run; do mount -t tmpfs none $directory; done; mkdir -m 755 /run/sshd; echo $$ >"
                        + name + "/holder; exec sleep 900");
        int holder = box.processIn(name + "/holder").pid();
        String inside = "nsenter --net --mount --target " + holder + " --wdns=" + home;
        box.shell("""
                set -e
                %1$s ip link add to%3$d up type veth peer name eth0 netns %4$d
                %1$s ip address add 10.9.%3$d.1/24 dev to%3$d
                %2$s sh -ec 'ip link set lo up; ip link set eth0 up; ip address add 10.9.%3$d.2/24 dev eth0'""".formatted(parent, inside, number, holder));
        return inside;
    }

    String boot(String name, int number, String parent) {
        String inside = add(name, number, parent);
        box.start("sh", "-c", "exec " + inside + " /usr/sbin/sshd -Def sshd_config");
        box.processIn(name + "/sshd.pid");
        return inside;
    }

    /**
     * Returns the command lines of the processes on a host, except its sshd and the process that keeps its namespaces.
     */
    List<String> processesOn(String name) throws IOException {
        Path network = Files.readSymbolicLink(
                Path.of("/proc/" + box.processIn(name + "/holder").pid() + "/ns/net"));
        return box.shell("for p in /proc/[0-9]*; do [ \"$(readlink $p/ns/net)\" != '" + network
                        + "' ] || { tr '\\0' ' ' <$p/cmdline; echo; }; done")
                .out()
                .lines()
                .filter(command ->
                        !command.isBlank() && !command.startsWith("sleep 900") && !command.contains("[listener]"))
                .toList();
    }
}
