package dev.reeve.e2e;

import java.util.List;

/** A machine on a link of its own to the sandbox's namespace, which is its router. */
final class Neighbour {
    private Neighbour() {}

    /**
     * The sandbox gets the interface {@code name} with {@code SUBNET.1}, and the neighbour {@code SUBNET.2}. In the
     * sandbox's shell, {@code $name} then runs a command on the neighbour.
     */
    static void add(Sandbox box, String name, String subnet) {
        add(box, name, subnet, "sleep 7200");
    }

    /** The same, with {@code program} running on it. */
    static void add(Sandbox box, String name, String subnet, String program) {
        box.startAsTester(List.of("unshare", "--net", "sh", "-c", "echo $$ >" + name + ".pid; exec " + program));
        int pid = box.processIn(name + ".pid").pid();
        box.environment.put(name, "nsenter --net --target " + pid);
        asRoot(box, """
                ip link add %1$s up type veth peer name eth0 netns %3$d
                ip address add %2$s.1/24 dev %1$s
                $%1$s sh -ec 'ip address add %2$s.2/24 dev eth0; ip link set eth0 up; ip route add default via %2$s.1'
                """.formatted(name, subnet, pid));
    }

    /** Runs a script, which must succeed, as root in the sandbox's network, whoever the sandbox's user is. */
    static String asRoot(Sandbox box, String script) {
        return box.startAsTester(List.of("nsenter", "--net", "--target", "" + box.holder(), "bash", "-ec", script))
                .exits(0)
                .out();
    }

    /** {@code from} begins the command, as {@code $name} does. */
    static boolean pings(Sandbox box, String from, String address) {
        return box.shell(from + " busybox ping -c1 -W1 " + address + " >/dev/null && echo yes || echo no")
                .out()
                .equals("yes\n");
    }
}
