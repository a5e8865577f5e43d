package dev.reeve.host.firewall;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** A table as {@code nft --json} lists it. {@code name} begins with its family. */
record NftTable(String name, List<JsonNode> entries) {
    static final String FIREWALLD = "inet firewalld";

    /** Returns its entries of one kind, such as {@code chain}, {@code rule} or {@code set}. */
    List<JsonNode> all(String kind) {
        return entries.stream()
                .filter(entry -> entry.has(kind))
                .map(entry -> entry.path(kind))
                .toList();
    }

    /** Returns the hook of a base chain of type filter, or empty for any other chain. */
    static Optional<FilterHook> hookOf(JsonNode chain) {
        return Optional.of(chain.path("hook").asString(""))
                .filter(hook -> hook.matches("input|forward|output")
                        && chain.path("type").asString("").equals("filter"))
                .map(hook -> FilterHook.valueOf(hook.toUpperCase(Locale.ROOT)));
    }

    /** Returns true if published ports would bypass its input rules. */
    boolean needsInputCopy(List<String> links) {
        FilterTable table = toTable();
        return NftInputCopy.sourceOf(name).equals(name)
                && (HostRules.isFirewalld(table) || table.filtersOnlyInput(links));
    }

    boolean hasConcatenation() {
        return all("rule").stream().anyMatch(rule -> rule.findValue("concat") != null);
    }

    FilterTable toTable() {
        List<FilterTable.BaseChain> bases = new ArrayList<>();
        for (JsonNode chain : all("chain")) {
            String chainName = chain.path("name").asString("");
            boolean drops = chain.path("policy").asString("").equals("drop");
            hookOf(chain).ifPresent(hook -> bases.add(new FilterTable.BaseChain(chainName, hook, drops)));
        }
        Map<String, List<FilterRule>> chains = new LinkedHashMap<>();
        for (JsonNode rule : all("rule")) {
            chains.computeIfAbsent(rule.path("chain").asString(""), _ -> new ArrayList<>())
                    .addAll(rulesOf(List.of(), rule.path("expr").valueStream().toList()));
        }
        return new FilterTable(name, FilterTable.NFT, bases, chains);
    }

    /** A verdict map or a set of concatenations becomes one rule for each element. */
    private List<FilterRule> rulesOf(List<RuleCondition> earlier, List<JsonNode> statements) {
        List<RuleCondition> conditions = new ArrayList<>(earlier);
        for (int i = 0; i < statements.size(); i++) {
            JsonNode statement = statements.get(i);
            JsonNode left = statement.at("/match/left");
            String operator = statement.at("/match/op").asString("");
            if (left.has("concat") && operator.equals("==")) {
                List<JsonNode> rest = statements.subList(i + 1, statements.size());
                return elements(statement.at("/match/right"))
                        .flatMap(element -> rulesOf(withKey(conditions, left, element), rest).stream())
                        .toList();
            } else if (statement.has("match")) {
                conditions.addAll(conditions(left, operator, statement.at("/match/right")));
            } else if (statement.has("vmap")) {
                return elements(statement.at("/vmap/data"))
                        .map(pair -> rule(withKey(conditions, statement.at("/vmap/key"), pair.path(0)), pair.path(1)))
                        .toList();
            } else if (rule(conditions, statement).action() != FilterRule.Action.CONTINUE) {
                return List.of(rule(conditions, statement));
            } else if (!statement.has("counter")
                    && !statement.has("log")
                    && !(statement.has("limit") && !statement.at("/limit/inv").asBoolean(false))) {
                conditions.add(RuleCondition.UNKNOWN);
            }
        }
        return List.of();
    }

    /** Adds the condition that {@code key} equals {@code element}. Either both are concatenations or neither is. */
    private List<RuleCondition> withKey(List<RuleCondition> earlier, JsonNode key, JsonNode element) {
        List<RuleCondition> all = new ArrayList<>(earlier);
        JsonNode value = element.has("elem") ? element.at("/elem/val") : element;
        if (!key.has("concat")) {
            all.addAll(conditions(key, "==", value));
        }
        for (int i = 0; i < key.path("concat").size(); i++) {
            all.addAll(conditions(key.at("/concat/" + i), "==", value.at("/concat/" + i)));
        }
        return all;
    }

    private static FilterRule rule(List<RuleCondition> conditions, JsonNode verdict) {
        String kind = verdict.propertyNames().stream().findFirst().orElse("");
        FilterRule.Action action = switch (kind) {
            case "accept" -> FilterRule.Action.ACCEPT;
            case "drop", "reject" -> FilterRule.Action.DROP;
            case "jump" -> FilterRule.Action.JUMP;
            case "goto" -> FilterRule.Action.GOTO;
            case "return" -> FilterRule.Action.RETURN;
            default -> FilterRule.Action.CONTINUE;
        };
        return new FilterRule(
                conditions, action, verdict.path(kind).path("target").asString(""));
    }

    private List<RuleCondition> conditions(JsonNode left, String operator, JsonNode right) {
        String header = left.at("/payload/protocol").asString("");
        PacketField field = switch (keyOf(left)) {
            case "nfproto" -> PacketField.FAMILY;
            case "iif", "iifname" -> PacketField.IN_LINK;
            case "oif", "oifname" -> PacketField.OUT_LINK;
            case "ip saddr" -> PacketField.SOURCE;
            case "ip daddr" -> PacketField.DESTINATION;
            case "l4proto", "ip protocol" -> PacketField.PROTOCOL;
            case "tcp dport", "udp dport", "th dport" -> PacketField.PORT;
            case "ct original proto-dst" -> PacketField.ORIGINAL_PORT;
            case "ct state", "ct status" -> PacketField.STATE;
            default -> PacketField.OTHER;
        };
        List<String> values = elements(right).map(NftTable::text).toList();
        RuleCondition own = operator.matches("==|!=|in")
                ? new RuleCondition(field, operator.equals("!="), values)
                : RuleCondition.UNKNOWN;
        // nft omits the protocol test that a header implies.
        return switch (header) {
            case "", "ip", "th", "ether" -> List.of(own);
            case "ip6" -> List.of(new RuleCondition(PacketField.FAMILY, false, List.of("ipv6")));
            default -> List.of(new RuleCondition(PacketField.PROTOCOL, false, List.of(header)), own);
        };
    }

    /** Returns the name of the tested field, such as {@code iifname}, {@code tcp dport} or {@code ct state}. */
    static String keyOf(JsonNode expression) {
        if (expression.has("payload")) {
            return expression.at("/payload/protocol").asString("") + " "
                    + expression.at("/payload/field").asString("");
        }
        if (expression.has("ct")) {
            return ("ct " + expression.at("/ct/dir").asString("")).strip() + " "
                    + expression.at("/ct/key").asString("");
        }
        return expression.at("/meta/key").asString("");
    }

    private Stream<JsonNode> elements(JsonNode value) {
        if (value.isString() && value.asString().startsWith("@")) {
            return Stream.concat(all("set").stream(), all("map").stream())
                    .filter(set ->
                            value.asString().equals("@" + set.path("name").asString("")))
                    .flatMap(set -> set.path("elem").valueStream());
        }
        JsonNode list = value.has("set") ? value.path("set") : value;
        return list.isArray() ? list.valueStream() : Stream.of(list);
    }

    private static String text(JsonNode value) {
        if (value.has("elem")) {
            return text(value.at("/elem/val"));
        }
        if (value.has("prefix")) {
            return text(value.at("/prefix/addr")) + "/" + text(value.at("/prefix/len"));
        }
        if (value.has("range")) {
            return text(value.at("/range/0")) + "-" + text(value.at("/range/1"));
        }
        return value.isValueNode() ? value.asString("") : "";
    }
}
