package dev.reeve.agent.routing;

import dev.reeve.host.nftables.NetlinkMonitor;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.tool.UserNamespace;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Requests a pass when rules, routes, links or neighbours change, so that a repair does not wait for the next poll. */
final class RoutingMonitor {
    private static final Pattern NEIGHBOUR =
            Pattern.compile("(Deleted )?(\\S+) dev \\S+ (?:lladdr (\\S+) )?[a-z_ ]*[A-Z ]+");

    private final NetworkNamespace host;
    private final Runnable requestPass;
    private final NetlinkMonitor monitor = new NetlinkMonitor();
    private volatile Map<String, String> neighbours = Map.of();

    RoutingMonitor(UserNamespace userNamespace, Runnable doubt) {
        this.host = NetworkNamespace.ofHost(userNamespace);
        this.requestPass = doubt;
    }

    void watch(HostRoutingSnapshot snapshot) {
        neighbours = snapshot.neighbours();
        monitor.watch(host, this::onEvent, this::onEvent, "link", "address", "route", "rule", "neigh");
    }

    void stop() {
        monitor.stop();
    }

    /** Ignores neighbour events that bring no new MAC address, which are most of them. */
    private void onEvent(String line) {
        Matcher neighbour = NEIGHBOUR.matcher(line);
        if (!neighbour.matches()
                || (neighbour.group(1) == null
                        && neighbour.group(3) != null
                        && !neighbour.group(3).equals(neighbours.get(neighbour.group(2))))) {
            requestPass.run();
        }
    }
}
