package dev.reeve.host.firewall;

import java.util.Comparator;
import java.util.List;

/** A filter rule of either nftables or iptables. {@code target} is the chain of a jump or a goto, and otherwise empty. */
record FilterRule(List<RuleCondition> conditions, Action action, String target) {
    enum Action {
        ACCEPT,
        /** Or reject. */
        DROP,
        JUMP,
        GOTO,
        RETURN,
        CONTINUE
    }

    RuleCondition.Match test(SamplePacket packet) {
        return conditions.stream()
                .map(condition -> condition.test(packet))
                .min(Comparator.naturalOrder())
                .orElse(RuleCondition.Match.YES);
    }

    /** For every sender, unlike the rules of a blocklist. */
    boolean closesPort() {
        return action == Action.DROP
                && conditions.stream().anyMatch(RuleCondition::namesPort)
                && conditions.stream()
                        .noneMatch(each -> each.field() == PacketField.SOURCE || each.field() == PacketField.OTHER);
    }

    /** The links that it names in that field. */
    List<String> links(PacketField field) {
        return conditions.stream()
                .filter(condition -> condition.field() == field && !condition.negated())
                .flatMap(condition -> condition.values().stream())
                .toList();
    }
}
