package dev.reeve.firewall;

import java.util.Comparator;
import java.util.List;

/** A filter rule of either nftables or iptables. {@code target} is the chain of a jump or a goto, and otherwise empty. */
record Rule(List<Condition> conditions, Action action, String target) {
    enum Action {
        ACCEPT,
        /** Or reject. */
        DROP,
        JUMP,
        GOTO,
        RETURN,
        CONTINUE
    }

    Condition.Match test(Packet packet) {
        return conditions.stream()
                .map(condition -> condition.test(packet))
                .min(Comparator.naturalOrder())
                .orElse(Condition.Match.YES);
    }

    /** For every sender, unlike the rules of a blocklist. */
    boolean closesPort() {
        return action == Action.DROP
                && conditions.stream().anyMatch(Condition::namesPort)
                && conditions.stream().noneMatch(each -> each.field() == Field.SOURCE || each.field() == Field.OTHER);
    }

    /** The links that it names in that field. */
    List<String> links(Field field) {
        return conditions.stream()
                .filter(condition -> condition.field() == field && !condition.negated())
                .flatMap(condition -> condition.values().stream())
                .toList();
    }
}
