package dev.reeve.agent.routing;

import static dev.reeve.agent.routing.ClassifierRules.quoted;

import dev.reeve.api.RouteState;
import dev.reeve.host.network.NetworkNamespace;
import dev.reeve.host.network.OwnedTable;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * A second table, which only blocks. An {@code nft} under a shim owns it, so the kernel lets no other tool flush it, and
 * it stays for as long as there are routes, with or without an agent or services. Routing rules cannot match a MAC address, nor keep a query from the router's own resolver.
 */
final class KillSwitch {
    private static final String ROLE = "fence";

    private final NetworkNamespace host;
    private final OwnedTable table;

    KillSwitch(UserNamespace userNamespace, RoutingNames names, HelperProcesses helpers, Path directory) {
        this.host = NetworkNamespace.ofHost(userNamespace);
        this.table = new OwnedTable(helpers, directory, "inet", names.table(), ROLE);
    }

    static boolean isHelper(String name) {
        return name.startsWith(ROLE + "-");
    }

    Optional<String> trouble() {
        return table.trouble();
    }

    /** If the new rules cannot be loaded, the old ones stay. */
    void keep(RoutingPlan plan) throws IOException, InterruptedException {
        if (plan.lanes().isEmpty()) {
            table.end();
        } else {
            table.keep(host, body(plan));
        }
    }

    static String body(RoutingPlan plan) {
        String tunnels = quoted(plan.names().tunnels() + "*");
        NftTableBuilder table = new NftTableBuilder();
        new ClassifierRules(plan).addTo(table, "drop");
        plan.lanes()
                .forEach(lane -> table.chain(
                        ClassifierRules.chainOf(lane),
                        lane.state() == RouteState.DIRECT
                                ? List.of(ClassifierRules.inTime(lane) + "accept", "goto blocked")
                                : List.of("goto blocked")));
        // After the main table, and before anything can redirect a packet to a proxy on the router.
        table.hook(
                "arriving",
                "filter hook prerouting priority -280",
                List.of(
                        "iif lo accept",
                        "meta mark & 0xffffff00 == " + plan.names().blocked() + " accept",
                        "jump sort"));
        table.hook(
                "across",
                "filter hook forward priority -10",
                List.of("oifname " + tunnels + " accept", "iifname " + tunnels + " accept", "jump sort"));
        table.hook(
                "to_host",
                "filter hook input priority -10",
                List.of("iif != lo " + ClassifierRules.NAMES + " jump sort"));
        return table.toString();
    }
}
