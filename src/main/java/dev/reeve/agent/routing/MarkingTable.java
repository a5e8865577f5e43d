package dev.reeve.agent.routing;

import dev.reeve.base.json.Json;
import dev.reeve.host.nftables.NetworkNamespace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import tools.jackson.databind.JsonNode;

/** Keeps the {@link MarkingRules} loaded, and carries their counters over each replacement of the table. */
final class MarkingTable {
    private final NetworkNamespace host;
    private final RoutingNames names;
    private final Map<String, Long> counts = new ConcurrentHashMap<>();
    private String applied = "";
    private List<JsonNode> expected = List.of();

    MarkingTable(NetworkNamespace host, RoutingNames names) {
        this.host = host;
        this.names = names;
    }

    long count(String counter) {
        return counts.getOrDefault(counter, 0L);
    }

    /** Reads the counters. Returns false if another tool has changed the table. */
    boolean check() throws IOException, InterruptedException {
        boolean intact = read().equals(expected) || applied.isEmpty();
        applied = intact ? applied : "";
        return intact;
    }

    void reconcile(RoutingPlan plan) throws IOException, InterruptedException {
        MarkingRules rules = new MarkingRules(plan);
        String body = rules.body();
        if (!body.equals(applied)) {
            applied = "";
            counts.keySet().retainAll(Set.copyOf(rules.counters()));
            host.tool("nft", "--file", "-").run(rules.script(counts));
            expected = read();
            // Another tool may have flushed the table since the write.
            applied = expected.stream().anyMatch(part -> part.has("rule")) ? body : "";
        }
    }

    /** Reads the counters, and returns the entries that traffic does not change. A missing table has no entries. */
    private List<JsonNode> read() throws IOException, InterruptedException {
        String listing = host.tryTool("nft", "--json", "list", "table", "inet", names.table())
                .orElse("{}");
        List<JsonNode> parts = new ArrayList<>();
        for (JsonNode part : Json.read(listing, JsonNode.class).path("nftables")) {
            if (part.has("counter")) {
                String name = part.at("/counter/name").asString("");
                counts.merge(name, part.at("/counter/bytes").asLong(0), Math::max);
            } else if (!part.path("set").has("timeout")) {
                parts.add(part);
            }
        }
        return parts;
    }
}
