package dev.reeve.agent.routing;

import static dev.reeve.host.nftables.NftTableBuilder.quoted;

import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.nftables.NftTableBuilder;
import dev.reeve.host.nftables.OwnedTable;
import dev.reeve.host.tool.HelperProcesses;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * A second nftables table, which only blocks. It is an {@link OwnedTable}, so no other tool can flush it, and it stays
 * while there are routes, with or without an agent. Routing rules cannot replace it, because they can neither match a
 * MAC address nor block a query to the router's resolver.
 */
final class KillSwitch {
    private static final String ROLE = "fence";

    private final NetworkNamespace host;
    private final OwnedTable table;
    private final BootKillSwitch bootKillSwitch;

    KillSwitch(NetworkNamespace host, RoutingNames names, HelperProcesses helpers, Path directory) {
        this.host = host;
        this.table = new OwnedTable(helpers, directory, "inet", names.table(), ROLE);
        this.bootKillSwitch = new BootKillSwitch(host, names, directory);
    }

    static boolean isHelper(String name) {
        return name.startsWith(ROLE + "-");
    }

    Optional<String> failure() {
        return table.failure();
    }

    /** Loads the rules, then removes the early-boot table. If loading fails, the old rules and that table stay. */
    void reconcile(RoutingPlan plan) throws IOException, InterruptedException {
        if (plan.routes().isEmpty()) {
            table.remove();
        } else {
            table.reconcile(host, body(plan));
        }
        if (table.failure().isEmpty()) {
            bootKillSwitch.release();
        }
    }

    static String body(RoutingPlan plan) {
        String tunnels = quoted(plan.names().tunnels() + "*");
        NftTableBuilder table = new NftTableBuilder();
        new ClassifierRules(plan).addTo(table, "drop");
        plan.routes()
                .forEach(route -> table.chain(ClassifierRules.chainOf(route), ClassifierRules.directOrBlocked(route)));
        String marked = "meta mark & 0xffffff00 == " + plan.names().blockingTable() + " accept";
        // This runs after the marking table, and before anything can redirect a packet to a proxy on the router.
        table.baseChain(
                "arriving", "filter hook prerouting priority -280", List.of("iif lo accept", marked, "jump sort"));
        List<String> across = List.of("oifname " + tunnels + " accept", "iifname " + tunnels + " accept", "jump sort");
        table.baseChain("across", "filter hook forward priority -10", across);
        List<String> toHost = List.of("iif != lo " + ClassifierRules.DNS + " jump sort");
        table.baseChain("to_host", "filter hook input priority -10", toHost);
        return table.toString();
    }
}
