package dev.reeve.e2e;

import java.util.List;

/** A simulated machine with a direct link to the test's namespace, which is its router. */
final class NeighbourHost {
    private NeighbourHost() {}

    /**
     * Adds a neighbour at {@code SUBNET.2}. The test's namespace gets the interface {@code name}, with
     * {@code SUBNET.1}. In the test's shell, {@code $name} then runs a command on the neighbour.
     */
    static void add(TestBox box, String name, String subnet) {
        add(box, name, subnet, "sleep 7200");
    }

    /** Adds a neighbour that runs {@code program}. */
    static void add(TestBox box, String name, String subnet, String program) {
        box.startAsTester(List.of("unshare", "--net", "sh", "-c", "echo $$ >" + name + ".pid; exec " + program));
        int pid = box.processIn(name + ".pid").pid();
        box.environment.put(name, "nsenter --net --target " + pid);
        asRoot(box, """
                ip link add %1$s up type veth peer name eth0 netns %3$d
                ip address add %2$s.1/24 dev %1$s
                $%1$s sh -ec 'ip address add %2$s.2/24 dev eth0; ip link set eth0 up; ip route add default via %2$s.1'
                """.formatted(name, subnet, pid));
    }

    /**
     * Runs a script as root in the test's network namespace, whichever user the test runs Reeve as. The script must
     * succeed.
     */
    static String asRoot(TestBox box, String script) {
        return box.startAsTester(
                        List.of("nsenter", "--net", "--target", "" + box.namespacePid(), "bash", "-ec", script))
                .exits(0)
                .out();
    }

    /** Returns whether a ping succeeds. {@code from} is a command prefix, such as {@code $name}. */
    static boolean pings(TestBox box, String from, String address) {
        return box.shell(from + " busybox ping -c1 -W1 " + address + " >/dev/null && echo yes || echo no")
                .out()
                .equals("yes\n");
    }
}
