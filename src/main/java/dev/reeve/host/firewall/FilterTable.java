package dev.reeve.host.firewall;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A table of filter rules, which can evaluate a {@link SamplePacket}.
 *
 * @param name its family and name, as nft prints them
 * @param tool the program that edits it: {@code nft}, {@code iptables-nft} or {@code iptables-legacy}
 */
record FilterTable(String name, String tool, List<BaseChain> bases, Map<String, List<FilterRule>> chains) {
    static final String NFT = "nft";

    /** The kernel's limit. */
    private static final int MAX_JUMPS = 16;

    private static final int UNUSED_PORT = 9;

    record BaseChain(String name, FilterHook hook, boolean dropsByDefault) {}

    /** {@code chain} has the rule that dropped the packet. It equals {@code base} if the policy dropped it. */
    record Drop(FilterTable table, FilterHook hook, String base, String chain) {
        String describe() {
            return "chain " + base + " of " + (table.tool.endsWith("legacy") ? table.tool : "table " + table.name);
        }
    }

    private record Verdict(boolean accepts, String chain) {}

    /** Returns one entry for each base chain that drops the packet. */
    List<Drop> drops(SamplePacket packet) {
        return bases.stream()
                .filter(base -> base.hook() == packet.hook())
                .flatMap(base -> dropIn(base, packet).stream())
                .toList();
    }

    /** Returns true if it closes host ports, but lets an outside client's packets be forwarded to the same ports. */
    boolean filtersOnlyInput(List<String> links) {
        // The first packet has no port, since a range that is open to some senders may include the second's port.
        SamplePacket input = SamplePacket.at(FilterHook.INPUT);
        List<SamplePacket> outsiders = List.of(input, input.toPort(UNUSED_PORT, UNUSED_PORT));
        SamplePacket forwarded = SamplePacket.at(FilterHook.FORWARD).toPort(UNUSED_PORT, UNUSED_PORT);
        boolean dropsOutsiders = links.stream()
                .flatMap(link -> outsiders.stream().map(packet -> packet.with(PacketField.IN_LINK, link)))
                .anyMatch(packet -> !drops(packet).isEmpty());
        boolean closesPort = bases.stream().anyMatch(base -> base.hook() == FilterHook.INPUT)
                && rules().stream().anyMatch(FilterRule::closesPort);
        return (dropsOutsiders || closesPort)
                && drops(forwarded.between(links.getFirst(), "rv000000b1")).isEmpty();
    }

    List<FilterRule> rules() {
        return chains.values().stream().flatMap(List::stream).toList();
    }

    private Optional<Drop> dropIn(BaseChain base, SamplePacket packet) {
        Verdict found = evaluate(base.name(), packet, true, 0);
        Verdict verdict = found != null ? found : new Verdict(!base.dropsByDefault(), base.name());
        return verdict.accepts()
                ? Optional.empty()
                : Optional.of(new Drop(this, base.hook(), base.name(), verdict.chain()));
    }

    /**
     * Returns the verdict, or null if the chain returns. A rule that matches only some such packets, for example by
     * sender, counts only if it accepts the port by number. The user has then opened that port as far as they want.
     */
    private @Nullable Verdict evaluate(String chain, SamplePacket packet, boolean certain, int depth) {
        for (FilterRule rule : depth > MAX_JUMPS ? List.<FilterRule>of() : chains.getOrDefault(chain, List.of())) {
            RuleCondition.Match match = rule.test(packet);
            if (match == RuleCondition.Match.NO) {
                continue;
            }
            boolean holds = match == RuleCondition.Match.YES;
            boolean counts = (certain && holds) || rule.opensPortOf(packet);
            Verdict verdict = switch (rule.action()) {
                case ACCEPT, DROP -> counts ? new Verdict(rule.action() == FilterRule.Action.ACCEPT, chain) : null;
                case JUMP, GOTO -> evaluate(rule.target(), packet, counts, depth + 1);
                case RETURN, CONTINUE -> null;
            };
            if (verdict != null && (verdict.accepts() || (certain && holds))) {
                return verdict;
            }
            if (holds && rule.action() != FilterRule.Action.CONTINUE && rule.action() != FilterRule.Action.JUMP) {
                return null;
            }
        }
        return null;
    }
}
