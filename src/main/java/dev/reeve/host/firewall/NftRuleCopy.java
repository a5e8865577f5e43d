package dev.reeve.host.firewall;

import dev.reeve.base.json.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** Rewrites an input rule so that, in the forward hook, it tests the address and port that the client asked for. */
final class NftRuleCopy {
    private static final List<String> PUBLISHED_PROTOCOLS = List.of("tcp", "udp");
    private static final String PORT = "(tcp|udp|th) dport";

    private NftRuleCopy() {}

    /**
     * Returns the statements of each resulting rule. nft knows the type of an original port only after a test for one
     * protocol, so a rule for any protocol becomes two rules. A rule that no connection to the host can match is left
     * out.
     */
    static List<List<Object>> of(List<JsonNode> statements) {
        if (statements.stream().anyMatch(statement -> testsAddressType(statement) && !holdsForHost(statement))) {
            return List.of();
        }
        List<JsonNode> rest = statements.stream()
                .filter(statement -> !testsAddressType(statement))
                .toList();
        Optional<String> tested = rest.stream()
                .flatMap(NftRuleCopy::operands)
                .map(operand -> operand.at("/payload/protocol").asString(""))
                .filter(PUBLISHED_PROTOCOLS::contains)
                .findFirst();
        List<String> protocols = tested.isEmpty() && rest.stream().anyMatch(NftRuleCopy::testsPort)
                ? PUBLISHED_PROTOCOLS
                : List.of(tested.orElse(""));
        return protocols.stream().map(protocol -> beforeNat(rest, protocol)).toList();
    }

    private static List<Object> beforeNat(List<JsonNode> statements, String protocol) {
        List<Object> rule = new ArrayList<>();
        for (JsonNode statement : statements) {
            if (testsPort(statement)) {
                rule.add(match("==", meta("l4proto"), protocol));
            }
            ObjectNode copy = tree(statement);
            operands(copy).filter(JsonNode::isObject).forEach(operand -> replaceByOriginal((ObjectNode) operand));
            rule.add(copy);
        }
        return rule;
    }

    private static void replaceByOriginal(ObjectNode operand) {
        String key = NftTable.keyOf(operand);
        if (key.equals("ip daddr") || key.matches(PORT)) {
            ObjectNode original = operand.removeAll().putObject("ct");
            original.put("key", key.equals("ip daddr") ? key : "proto-dst").put("dir", "original");
        }
    }

    /** Returns what a match or verdict map tests: each part of a concatenation, or the value under a mask. */
    private static Stream<JsonNode> operands(JsonNode statement) {
        return parts(statement.has("vmap") ? statement.at("/vmap/key") : statement.at("/match/left"));
    }

    private static Stream<JsonNode> parts(JsonNode expression) {
        return expression.path(expression.has("&") ? "&" : "concat") instanceof ArrayNode parts
                ? parts.valueStream().flatMap(NftRuleCopy::parts)
                : Stream.of(expression);
    }

    private static boolean testsPort(JsonNode statement) {
        return operands(statement).anyMatch(operand -> NftTable.keyOf(operand).matches(PORT));
    }

    /** After NAT the destination is a container, but the client connected to an address of the host. */
    private static boolean testsAddressType(JsonNode statement) {
        JsonNode lookup = statement.at("/match/left/fib");
        return lookup.path("result").asString("").equals("type")
                && lookup.path("flags").toString().contains("daddr");
    }

    private static boolean holdsForHost(JsonNode statement) {
        return statement.at("/match/right").toString().contains("\"local\"")
                != statement.at("/match/op").asString("").equals("!=");
    }

    static ObjectNode tree(Object value) {
        return Json.tree(value).asObject();
    }

    static Object match(String operator, Object left, Object right) {
        return Map.of("match", Map.of("op", operator, "left", left, "right", right));
    }

    static Object meta(String key) {
        return Map.of("meta", Map.of("key", key));
    }
}
