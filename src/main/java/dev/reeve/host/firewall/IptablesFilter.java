package dev.reeve.host.firewall;

import dev.reeve.host.firewall.FilterTable.BaseChain;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The IPv4 filter table of {@code tool}, which is {@code iptables-nft} or {@code iptables-legacy}. */
record IptablesFilter(String tool, List<BaseChain> bases, Map<String, List<IptablesRule>> chains) {
    static final String DOCKER_CHAIN = "DOCKER-USER";

    /** Parses the output of {@code --list-rules}. */
    static IptablesFilter parse(String tool, String listing) {
        List<BaseChain> bases = new ArrayList<>();
        Map<String, List<IptablesRule>> chains = new LinkedHashMap<>();
        for (String line :
                listing.lines().filter(each -> each.matches("-[PNA] .+")).toList()) {
            String[] words = (line + " ").split(" ", 3);
            List<IptablesRule> rules = chains.computeIfAbsent(words[1], _ -> new ArrayList<>());
            if (words[0].equals("-P")) {
                bases.add(new BaseChain(words[1], FilterHook.valueOf(words[1]), words[2].startsWith("DROP")));
            } else if (words[0].equals("-A")) {
                rules.add(IptablesRule.parse(words[2]));
            }
        }
        return new IptablesFilter(tool, bases, chains);
    }

    List<IptablesRule> rules(String chain) {
        return chains.getOrDefault(chain, List.of());
    }

    boolean dropsByDefault(FilterHook hook) {
        return bases.stream().anyMatch(base -> base.hook() == hook && base.dropsByDefault());
    }

    IptablesFilter withoutPolicy(FilterHook hook) {
        List<BaseChain> changed = bases.stream()
                .map(base -> base.hook() == hook ? new BaseChain(base.name(), hook, false) : base)
                .toList();
        return new IptablesFilter(tool, changed, chains);
    }

    /** Checks for a jump, because a disabled ufw leaves empty chains behind. */
    boolean hasUfw() {
        return rules("ufw-before-forward").stream()
                .anyMatch(rule -> rule.target().equals("ufw-user-forward"));
    }

    /** Returns true if firewalld runs with {@code FirewallBackend=iptables}. */
    boolean hasFirewalld() {
        return !rules("INPUT_ZONES").isEmpty();
    }

    boolean hasDocker() {
        return chains.containsKey(DOCKER_CHAIN);
    }

    FilterTable toTable() {
        Map<String, List<FilterRule>> converted = new LinkedHashMap<>();
        chains.forEach((name, rules) -> converted.put(
                name, rules.stream().map(rule -> rule.toRule(chains.keySet())).toList()));
        return new FilterTable("ip filter", tool, bases, converted);
    }
}
