package dev.reeve.host.firewall;

import static java.util.stream.Collectors.joining;

import dev.reeve.host.firewall.IptablesRule.Option;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A copy of iptables' INPUT rules that filters forwarded connections by their destination before NAT. A published port
 * is then open to exactly the clients that could reach a host program on that port.
 */
final class IptablesInputCopy {
    private final IptablesFilter filter;
    private final String owner;
    private final Map<String, String> names = new HashMap<>();
    private final Map<String, List<String>> chains = new LinkedHashMap<>();

    private IptablesInputCopy(IptablesFilter filter, String owner) {
        this.filter = filter;
        this.owner = owner;
    }

    /** Returns the copy's rules by chain. The copy starts at {@code root}, and does not include INPUT's policy. */
    static Map<String, List<String>> of(IptablesFilter filter, String owner, String root) {
        IptablesInputCopy copy = new IptablesInputCopy(filter, owner);
        copy.copy(FilterHook.INPUT.name(), root);
        return copy.chains;
    }

    private void copy(String chain, String name) {
        List<String> rules = new ArrayList<>();
        names.put(chain, name);
        chains.put(name, rules);
        for (IptablesRule rule : filter.rules(chain)) {
            targetOf(rule).ifPresent(target -> matchesOf(rule).forEach(matches -> rules.add(matches + target)));
        }
    }

    /** Returns empty for a rule such as LOG. A rule without a target is kept, since it may feed a rate limit. */
    private Optional<String> targetOf(IptablesRule rule) {
        String target = rule.target();
        if (target.isEmpty()) {
            return Optional.of("");
        }
        if (target.matches("ACCEPT|DROP|REJECT|RETURN")) {
            return Optional.of(" -j " + target);
        }
        if (target.startsWith("reeve-") || filter.rules(target).isEmpty()) {
            return Optional.empty();
        }
        if (!names.containsKey(target)) {
            copy(target, owner + "-" + names.size());
        }
        return Optional.of((rule.isGoto() ? " -g " : " -j ") + names.get(target));
    }

    /** Returns the matches of each resulting rule: one rule for each port in a list, and none if it can never match. */
    private static List<String> matchesOf(IptablesRule rule) {
        List<String> rules = List.of("");
        List<String> original = List.of("");
        String module = "";
        for (Option option : rule.options()) {
            if (option.name().equals("-m")) {
                module = option.text() + " ";
            } else if (option.name().matches("-d|--dports?|--ports")) {
                original = product(original, beforeNat(option));
            } else if (testsTranslatedDestination(option)) {
                return List.of();
            } else if (option.name().equals("--dst-type")) {
                if (option.value().contains("LOCAL") == option.negated()) {
                    return List.of();
                }
            } else if (option.name().equals("--ctstate") && option.value().contains("DNAT")) {
                // A connection to a host program would not be in that state.
                String others = option.value().replaceAll(",DNAT|DNAT,?", "");
                if (others.isEmpty() && !option.negated()) {
                    return List.of();
                }
                String text = new Option(option.negated(), option.name(), others).text();
                rules = others.isEmpty() ? rules : product(rules, List.of(module + text));
            } else if (!option.name().matches("--comment|--limit-iface-in")) {
                rules = product(rules, List.of(module + option.text()));
                module = "";
            }
        }
        return product(rules, original);
    }

    /** conntrack has no equivalent of these matches. Unchanged, they would test the container's address or port. */
    private static boolean testsTranslatedDestination(Option option) {
        return option.name().equals("--dst-range")
                || (option.name().equals("--match-set") && option.value().matches("\\S+ \\S*dst\\S*"));
    }

    private static List<String> beforeNat(Option option) {
        String name = option.name().equals("-d") ? "--ctorigdst" : "--ctorigdstport";
        Stream<String> each = Stream.of(option.value().split(",", -1))
                .map(value -> "-m conntrack " + new Option(option.negated(), name, value).text());
        return option.negated() ? List.of(each.collect(joining(" "))) : each.toList();
    }

    private static List<String> product(List<String> heads, List<String> tails) {
        return heads.stream()
                .flatMap(head -> tails.stream().map(tail -> (head + " " + tail).strip()))
                .toList();
    }
}
