package dev.reeve.host.firewall;

import static dev.reeve.host.firewall.NftRuleCopy.match;
import static dev.reeve.host.firewall.NftRuleCopy.meta;
import static dev.reeve.host.firewall.NftRuleCopy.tree;

import dev.reeve.base.json.Json;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A copy of a table's input rules that filters forwarded connections by their destination before NAT. Without it,
 * published ports would be open under firewalld, which accepts every redirected connection, and under a ruleset that
 * filters only input.
 */
final class NftInputCopy {
    static final String SUFFIX = "-ports";

    /** Just before firewalld's own chains. */
    private static final int PRIORITY = 9;

    private static final Set<String> COPIED =
            Set.of("match", "limit", "ct count", "vmap", "accept", "drop", "reject", "jump", "goto", "return");

    private final NftTable source;
    private final String name;
    private final String bridges;
    private final List<Object> declarations = new ArrayList<>();
    private final List<Object> rules = new ArrayList<>();
    private final Set<String> chains = new HashSet<>();

    private NftInputCopy(NftTable source, String name, String bridges) {
        this.source = source;
        this.name = name;
        this.bridges = bridges.replace('+', '*');
    }

    /** Returns the copy's name. Like {@code source}, it starts with the family. */
    static String nameOf(String source, String owner) {
        return source.replaceFirst(" ", " " + owner + "-") + SUFFIX;
    }

    /** Returns the name of the copy's source, or {@code table} itself if it is not a copy. */
    static String sourceOf(String table) {
        return table.replaceFirst(" reeve-\\w+-(.+)" + SUFFIX + "$", " $1");
    }

    /** Returns one transaction for {@code nft --json} that replaces any earlier copy. Its checksum names the copy. */
    static String script(NftTable source, String owner, String bridges) {
        String name = nameOf(source.name(), owner);
        NftInputCopy copy = new NftInputCopy(source, name, bridges);
        source.toTable().bases().stream()
                .filter(base -> base.hook() == FilterHook.INPUT)
                .forEach(copy::hook);
        source.all("map").forEach(map -> map.findValuesAsString("target").forEach(copy::copy));
        List<Object> commands =
                new ArrayList<>(List.of(command("add", name), command("delete", name), command("add", name)));
        commands.addAll(copy.declarations);
        for (String kind : List.of("set", "map")) {
            source.all(kind).forEach(set -> commands.add(copy.add(kind, set)));
        }
        commands.addAll(copy.rules);
        return Json.writeSorted(Map.of("nftables", commands));
    }

    /** Like {@link #script}, but copies only rules that test single fields and use no set. It is the fallback. */
    static String plainScript(NftTable source, String owner, String bridges) {
        List<JsonNode> plain = source.entries().stream()
                .filter(entry -> entry.has("chain") || (entry.has("rule") && isPlain(entry.at("/rule/expr"))))
                .toList();
        return script(new NftTable(source.name(), plain), owner, bridges);
    }

    private static boolean isPlain(JsonNode statements) {
        return !statements.toString().contains("\"@")
                && Stream.of("concat", "fib", "socket", "ct count")
                        .allMatch(kind -> statements.findValue(kind) == null);
    }

    static String removal(String name) {
        return Json.write(Map.of("nftables", List.of(command("add", name), command("delete", name))));
    }

    private static Object command(String verb, String name) {
        String[] words = name.split(" ", 2);
        return Map.of(verb, Map.of("table", Map.of("family", words[0], "name", words[1])));
    }

    private void hook(FilterTable.BaseChain base) {
        copy(base.name());
        Object redirected = match("in", Map.of("ct", Map.of("key", "status")), "dnat");
        Object opening = match("in", Map.of("ct", Map.of("key", "state")), "new");
        Object fromBridge = match("==", meta("iifname"), bridges);
        Object toBridge = match("==", meta("oifname"), bridges);
        Object jump = Map.of("jump", Map.of("target", base.name()));
        String forward = declareBase("forward", base);
        rule(forward, List.of(fromBridge, verdict("accept")));
        rule(forward, List.of(toBridge, redirected, opening, jump));
        if (base.dropsByDefault()) {
            rule(forward, List.of(toBridge, redirected, opening, verdict("drop")));
        }
        // Filter input as if the bridges were in no zone, so that the trusted zone opens only forwarding.
        if (source.name().equals(NftTable.FIREWALLD)) {
            String input = declareBase("input", base);
            rule(input, List.of(fromBridge, redirected, verdict("accept")));
            rule(input, List.of(fromBridge, jump));
        }
    }

    private String declareBase(String hook, FilterTable.BaseChain base) {
        String chain = hook + "_as_" + base.name();
        declarations.add(add("chain", Map.of("name", chain, "type", "filter", "hook", hook, "prio", PRIORITY)));
        return chain;
    }

    private void copy(String chain) {
        if (!chains.add(chain)) {
            return;
        }
        declarations.add(add("chain", Map.of("name", chain)));
        for (JsonNode rule : source.all("rule")) {
            if (!rule.path("chain").asString("").equals(chain)) {
                continue;
            }
            List<JsonNode> statements = rule.path("expr")
                    .valueStream()
                    .filter(statement -> !statement.has("counter") && !statement.has("log"))
                    .toList();
            if (!statements.isEmpty() && statements.stream().allMatch(this::isCopied)) {
                rule.path("expr").findValuesAsString("target").forEach(this::copy);
                NftRuleCopy.of(statements).stream()
                        .filter(copy -> !copy.isEmpty())
                        .forEach(copy -> rule(chain, copy));
            }
        }
    }

    /** A connection to a host program would not have been redirected, and a named limit is not in the copy. */
    private boolean isCopied(JsonNode statement) {
        return COPIED.containsAll(statement.propertyNames())
                && !statement.path("limit").isString()
                && !NftTable.keyOf(statement.at("/match/left")).equals("ct status")
                && !statement.at("/match/right").toString().equals(Json.write(bridges));
    }

    private void rule(String chain, List<Object> statements) {
        rules.add(add("rule", Map.of("chain", chain, "expr", statements)));
    }

    private Object add(String kind, Object properties) {
        String[] words = name.split(" ", 2);
        ObjectNode object = tree(properties);
        object.put("family", words[0]).put("table", words[1]).remove("handle");
        return Map.of("add", Map.of(kind, object));
    }

    private static Object verdict(String kind) {
        return tree(Map.of()).putNull(kind);
    }
}
