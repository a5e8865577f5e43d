package dev.reeve.firewall;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A table of filter rules, and what it does with a packet.
 *
 * @param name its family and name, as nft has them
 * @param tool the program that edits it: {@code nft}, {@code iptables-nft} or {@code iptables-legacy}
 */
record FilterTable(String name, String tool, List<BaseChain> bases, Map<String, List<Rule>> chains) {
    static final String NFT = "nft";

    /** The kernel's own limit. */
    private static final int MAX_JUMPS = 16;

    private static final int UNUSED_PORT = 9;

    record BaseChain(String name, Hook hook, boolean dropsByDefault) {}

    /** {@code chain} has the rule that dropped the packet. It is {@code base} if that one's policy did. */
    record Drop(FilterTable table, Hook hook, String base, String chain) {
        String describe() {
            return "chain " + base + " of " + (table.tool.endsWith("legacy") ? table.tool : "table " + table.name);
        }
    }

    private record Verdict(boolean accepts, String chain) {}

    /** One for each base chain that drops it. */
    List<Drop> drops(Packet packet) {
        return bases.stream()
                .filter(base -> base.hook() == packet.hook())
                .flatMap(base -> dropIn(base, packet).stream())
                .toList();
    }

    /** Whether it closes ports of the host, and lets a stranger's packets be forwarded to the same ports. */
    boolean filtersOnlyInput(List<String> links) {
        // The first has no port, since a range of ports that is open to some senders may include the second's.
        List<Packet> strangers =
                List.of(Packet.at(Hook.INPUT), Packet.at(Hook.INPUT).toPort(UNUSED_PORT, UNUSED_PORT));
        Packet forwarded = Packet.at(Hook.FORWARD).toPort(UNUSED_PORT, UNUSED_PORT);
        boolean closesPorts = links.stream()
                        .flatMap(link -> strangers.stream().map(stranger -> stranger.with(Field.IN_LINK, link)))
                        .anyMatch(stranger -> !drops(stranger).isEmpty())
                || (bases.stream().anyMatch(base -> base.hook() == Hook.INPUT)
                        && rules().stream().anyMatch(Rule::closesPort));
        return closesPorts
                && drops(forwarded.between(links.getFirst(), "rv000000b1")).isEmpty();
    }

    List<Rule> rules() {
        return chains.values().stream().flatMap(List::stream).toList();
    }

    private Optional<Drop> dropIn(BaseChain base, Packet packet) {
        Verdict found = evaluate(base.name(), packet, true, 0);
        Verdict verdict = found != null ? found : new Verdict(!base.dropsByDefault(), base.name());
        return verdict.accepts()
                ? Optional.empty()
                : Optional.of(new Drop(this, base.hook(), base.name(), verdict.chain()));
    }

    /**
     * Null if the chain returns. A rule that holds only for some such packets, as for some senders, counts only if it
     * accepts the port by number: then the user has opened that port as far as they want to.
     */
    private @Nullable Verdict evaluate(String chain, Packet packet, boolean certain, int depth) {
        for (Rule rule : depth > MAX_JUMPS ? List.<Rule>of() : chains.getOrDefault(chain, List.of())) {
            Condition.Match match = rule.test(packet);
            if (match == Condition.Match.NO) {
                continue;
            }
            boolean holds = match == Condition.Match.YES;
            boolean counts = (certain && holds)
                    || (rule.action() != Rule.Action.DROP
                            && rule.conditions().stream()
                                    .anyMatch(each -> each.namesPort() && each.test(packet) == Condition.Match.YES));
            Verdict verdict = switch (rule.action()) {
                case ACCEPT, DROP -> counts ? new Verdict(rule.action() == Rule.Action.ACCEPT, chain) : null;
                case JUMP, GOTO -> evaluate(rule.target(), packet, counts, depth + 1);
                case RETURN, CONTINUE -> null;
            };
            if (verdict != null && (verdict.accepts() || (certain && holds))) {
                return verdict;
            }
            if (holds && rule.action() != Rule.Action.CONTINUE && rule.action() != Rule.Action.JUMP) {
                return null;
            }
        }
        return null;
    }
}
