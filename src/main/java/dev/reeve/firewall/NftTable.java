package dev.reeve.firewall;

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

    /** Its chains, rules or sets. */
    List<JsonNode> all(String kind) {
        return entries.stream()
                .filter(entry -> entry.has(kind))
                .map(entry -> entry.path(kind))
                .toList();
    }

    /** Empty unless that is a base chain at one of the hooks that matter here. */
    static Optional<Hook> hookOf(JsonNode chain) {
        return Optional.of(chain.path("hook").asString(""))
                .filter(hook -> hook.matches("input|forward|output")
                        && chain.path("type").asString("").equals("filter"))
                .map(hook -> Hook.valueOf(hook.toUpperCase(Locale.ROOT)));
    }

    /** Whether published ports would get past its input rules. */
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
            hookOf(chain)
                    .ifPresent(hook -> bases.add(new FilterTable.BaseChain(
                            chain.path("name").asString(""),
                            hook,
                            chain.path("policy").asString("").equals("drop"))));
        }
        Map<String, List<Rule>> chains = new LinkedHashMap<>();
        for (JsonNode rule : all("rule")) {
            chains.computeIfAbsent(rule.path("chain").asString(""), _ -> new ArrayList<>())
                    .addAll(rulesOf(List.of(), rule.path("expr").valueStream().toList()));
        }
        return new FilterTable(name, FilterTable.NFT, bases, chains);
    }

    /** A verdict map, or a set of concatenations, becomes a rule for each of its elements. */
    private List<Rule> rulesOf(List<Condition> earlier, List<JsonNode> statements) {
        List<Condition> conditions = new ArrayList<>(earlier);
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
            } else if (rule(conditions, statement).action() != Rule.Action.CONTINUE) {
                return List.of(rule(conditions, statement));
            } else if (!statement.has("counter")
                    && !statement.has("log")
                    && !(statement.has("limit") && !statement.at("/limit/inv").asBoolean(false))) {
                conditions.add(Condition.UNKNOWN);
            }
        }
        return List.of();
    }

    /** {@code earlier}, and that {@code key} equals {@code element}. Either both are concatenations or neither is. */
    private List<Condition> withKey(List<Condition> earlier, JsonNode key, JsonNode element) {
        List<Condition> all = new ArrayList<>(earlier);
        JsonNode value = element.has("elem") ? element.at("/elem/val") : element;
        if (!key.has("concat")) {
            all.addAll(conditions(key, "==", value));
        }
        for (int i = 0; i < key.path("concat").size(); i++) {
            all.addAll(conditions(
                    key.path("concat").path(i), "==", value.path("concat").path(i)));
        }
        return all;
    }

    private static Rule rule(List<Condition> conditions, JsonNode verdict) {
        String kind = verdict.propertyNames().stream().findFirst().orElse("");
        Rule.Action action = switch (kind) {
            case "accept" -> Rule.Action.ACCEPT;
            case "drop", "reject" -> Rule.Action.DROP;
            case "jump" -> Rule.Action.JUMP;
            case "goto" -> Rule.Action.GOTO;
            case "return" -> Rule.Action.RETURN;
            default -> Rule.Action.CONTINUE;
        };
        return new Rule(conditions, action, verdict.path(kind).path("target").asString(""));
    }

    private List<Condition> conditions(JsonNode left, String operator, JsonNode right) {
        String header = left.at("/payload/protocol").asString("");
        Field field = switch (keyOf(left)) {
            case "nfproto" -> Field.FAMILY;
            case "iif", "iifname" -> Field.IN_LINK;
            case "oif", "oifname" -> Field.OUT_LINK;
            case "ip saddr" -> Field.SOURCE;
            case "ip daddr" -> Field.DESTINATION;
            case "l4proto", "ip protocol" -> Field.PROTOCOL;
            case "tcp dport", "udp dport", "th dport" -> Field.PORT;
            case "ct original proto-dst" -> Field.ORIGINAL_PORT;
            case "ct state", "ct status" -> Field.STATE;
            default -> Field.OTHER;
        };
        Condition own = operator.matches("==|!=|in")
                ? new Condition(
                        field,
                        operator.equals("!="),
                        elements(right).map(NftTable::text).toList())
                : Condition.UNKNOWN;
        // nft does not list the test of the protocol that a header implies.
        return switch (header) {
            case "", "ip", "th", "ether" -> List.of(own);
            case "ip6" -> List.of(new Condition(Field.FAMILY, false, List.of("ipv6")));
            default -> List.of(new Condition(Field.PROTOCOL, false, List.of(header)), own);
        };
    }

    /** Such as {@code iifname}, {@code tcp dport} or {@code ct state}. */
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
                    .filter(set -> set.path("name")
                            .asString("")
                            .equals(value.asString().substring(1)))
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
