package dev.reeve.host.firewall;

import java.util.Comparator;
import java.util.List;

/** An nftables or iptables filter rule. {@code target} is the chain of a jump or goto, and otherwise empty. */
record FilterRule(List<RuleCondition> conditions, Action action, String target) {
    enum Action {
        ACCEPT,
        /** Drop or reject. */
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

    /** Returns true if it closes a port to every sender, unlike the rules of a blocklist. */
    boolean closesPort() {
        return action == Action.DROP
                && conditions.stream().anyMatch(RuleCondition::namesPort)
                && conditions.stream()
                        .noneMatch(each -> each.field() == PacketField.SOURCE || each.field() == PacketField.OTHER);
    }

    /** Returns true if it matches the packet's port by number, and does not drop. */
    boolean opensPortOf(SamplePacket packet) {
        return action != Action.DROP
                && conditions.stream()
                        .anyMatch(each -> each.namesPort() && each.test(packet) == RuleCondition.Match.YES);
    }

    /** Returns the links that it matches in that field. */
    List<String> links(PacketField field) {
        return conditions.stream()
                .filter(condition -> condition.field() == field && !condition.negated())
                .flatMap(condition -> condition.values().stream())
                .toList();
    }
}
