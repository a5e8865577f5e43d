package dev.reeve.firewall;

import dev.reeve.json.Json;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A table with a copy of firewalld's input rules. firewalld accepts every connection that NAT has redirected, so it
 * would leave all published ports open. The copy judges those by their destination before NAT. It also judges what
 * containers send to the host as if their bridges were in no zone, so that the trusted zone opens only forwarding.
 */
final class FirewalldGate {
    static final String SUFFIX = "-ports";

    private static final String ROOT = "filter_INPUT";
    /** Just before firewalld's own chains. */
    private static final int PRIORITY = 9;

    private static final Set<String> COPIED =
            Set.of("match", "limit", "accept", "drop", "reject", "jump", "goto", "return");

    private final NftTable firewalld;
    private final String table;
    private final String bridges;
    private final List<Object> declarations = new ArrayList<>();
    private final List<Object> rules = new ArrayList<>();
    private final Set<String> chains = new LinkedHashSet<>();

    private FirewalldGate(NftTable firewalld, String owner, String bridges) {
        this.firewalld = firewalld;
        this.table = owner + SUFFIX;
        this.bridges = bridges.replace('+', '*');
    }

    static String tableOf(String owner) {
        return "inet " + owner + SUFFIX;
    }

    /** One transaction for {@code nft --json}, which replaces whatever table there was. */
    static String script(NftTable firewalld, String owner, String bridges) {
        FirewalldGate gate = new FirewalldGate(firewalld, owner, bridges);
        gate.copy(ROOT);
        gate.hooks();
        List<Object> commands =
                new ArrayList<>(List.of(command("add", owner), command("delete", owner), command("add", owner)));
        firewalld.all("set").forEach(set -> commands.add(gate.add("set", set)));
        commands.addAll(gate.declarations);
        commands.addAll(gate.rules);
        return Json.write(Map.of("nftables", commands));
    }

    static String removal(String owner) {
        return Json.write(Map.of("nftables", List.of(command("add", owner), command("delete", owner))));
    }

    private static Object command(String verb, String owner) {
        return Map.of(verb, Map.of("table", Map.of("family", "inet", "name", owner + SUFFIX)));
    }

    private void hooks() {
        Object redirected = match("in", Map.of("ct", Map.of("key", "status")), "dnat");
        Object fromBridge = match("==", meta("iifname"), bridges);
        Object jump = Map.of("jump", Map.of("target", ROOT));
        Object accept = Json.read("{\"accept\": null}", JsonNode.class);
        for (String hook : List.of("forward", "input")) {
            declarations.add(add("chain", Map.of("name", hook, "type", "filter", "hook", hook, "prio", PRIORITY)));
        }
        rule("forward", List.of(fromBridge, accept));
        rule("forward", List.of(match("==", meta("oifname"), bridges), redirected, jump));
        rule("input", List.of(fromBridge, redirected, accept));
        rule("input", List.of(fromBridge, jump));
    }

    private void copy(String chain) {
        if (!chains.add(chain)) {
            return;
        }
        declarations.add(add("chain", Map.of("name", chain)));
        for (JsonNode rule : firewalld.all("rule")) {
            List<JsonNode> statements = rule.path("expr").valueStream().toList();
            if (rule.path("chain").asString("").equals(chain) && isCopied(statements)) {
                rule.path("expr").findValuesAsString("target").forEach(this::copy);
                rule(
                        chain,
                        statements.stream()
                                .flatMap(each -> beforeNat(each).stream())
                                .toList());
            }
        }
    }

    private boolean isCopied(List<JsonNode> statements) {
        return statements.stream()
                .allMatch(statement -> COPIED.containsAll(statement.propertyNames())
                        && !NftTable.keyOf(statement.at("/match/left")).equals("ct status")
                        && !statement.at("/match/right").toString().equals(Json.write(bridges)));
    }

    private static List<Object> beforeNat(JsonNode statement) {
        String key = NftTable.keyOf(statement.at("/match/left"));
        String operator = statement.at("/match/op").asString("");
        JsonNode right = statement.at("/match/right");
        if (key.equals("ip daddr")) {
            return List.of(match(operator, original("ip daddr"), right));
        }
        if (key.matches("(tcp|udp) dport")) {
            return List.of(
                    match("==", meta("l4proto"), key.split(" ", 2)[0]), match(operator, original("proto-dst"), right));
        }
        return List.of(statement);
    }

    private void rule(String chain, List<Object> statements) {
        rules.add(add("rule", Map.of("chain", chain, "expr", statements)));
    }

    private Object add(String kind, Object properties) {
        ObjectNode object = Json.read(Json.write(properties), ObjectNode.class);
        object.put("family", "inet").put("table", table).remove("handle");
        return Map.of("add", Map.of(kind, object));
    }

    private static Object match(String operator, Object left, Object right) {
        return Map.of("match", Map.of("op", operator, "left", left, "right", right));
    }

    private static Object meta(String key) {
        return Map.of("meta", Map.of("key", key));
    }

    private static Object original(String key) {
        return Map.of("ct", Map.of("key", key, "dir", "original"));
    }
}
