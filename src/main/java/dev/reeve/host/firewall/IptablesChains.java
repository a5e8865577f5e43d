package dev.reeve.host.firewall;

import dev.reeve.base.value.Values;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Reeve's chains in an iptables filter table, and the jumps to them. ufw and Docker leave other tools' rules alone when
 * they reload, so these stay in place without an agent.
 */
final class IptablesChains {
    private final IptablesFilter filter;
    private final String owner;
    private final Map<String, List<String>> chains = new LinkedHashMap<>();
    private final List<String> jumps = new ArrayList<>();
    private final Map<String, Long> positions = new LinkedHashMap<>();

    /** {@code ufwHasLinks} is true if ufw's rules already allow forwarding from the traffic's links. */
    IptablesChains(
            IptablesFilter filter, String owner, AllowedTraffic traffic, List<String> hostLinks, boolean ufwHasLinks) {
        this.filter = filter;
        this.owner = owner;
        boolean usersFirewall = filter.hasUfw() || filter.hasFirewalld();
        if (usersFirewall) {
            for (FilterHook hook : FilterHook.values()) {
                List<String> rules = new ArrayList<>(exemptions(traffic, hook));
                if (hook == FilterHook.FORWARD) {
                    rules.addAll(filter.hasUfw() && !ufwHasLinks ? forwarding(traffic) : List.of());
                    rules.addAll(published(traffic));
                }
                // Under ufw, this goes after the user's rules. firewalld has no such position.
                String after = "ufw-after-" + Values.name(hook);
                add(hook.name(), filter.hasUfw() ? rule -> rule.target().equals(after) : _ -> true, rules);
            }
        }
        if (!usersFirewall && (filter.hasDocker() || filter.toTable().filtersOnlyInput(hostLinks))) {
            // At the very end, where it overrides the policy but none of the user's rules.
            add(FilterHook.FORWARD.name(), _ -> false, published(traffic));
        }
        if (filter.hasDocker()) {
            List<String> rules = new ArrayList<>(dockerIsolation(traffic));
            if (!usersFirewall) {
                rules.addAll(exemptions(traffic, FilterHook.FORWARD));
                rules.addAll(forwarding(traffic));
            }
            Predicate<IptablesRule> isReturn =
                    rule -> rule.options().isEmpty() && rule.target().equals("RETURN");
            add(IptablesFilter.DOCKER_CHAIN, isReturn, rules);
        }
    }

    private static List<String> exemptions(AllowedTraffic traffic, FilterHook hook) {
        return traffic.exemptions().stream()
                .filter(exemption -> exemption.hook() == hook)
                .map(exemption -> exemption.matches() + " -j ACCEPT")
                .toList();
    }

    private static List<String> forwarding(AllowedTraffic traffic) {
        List<String> rules = new ArrayList<>();
        for (String link : traffic.links()) {
            rules.add("-i " + link + " -j ACCEPT");
            rules.add("-o " + link + " -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT");
        }
        return rules;
    }

    /**
     * Returns rules that keep Docker's networks closed. Reeve's accepts come before Docker's drops, and before the
     * policy that Docker relies on until version 28. So this closes each bridge that Docker's rules either lead to or
     * guard. An internal network's bridge is only guarded.
     */
    private List<String> dockerIsolation(AllowedTraffic traffic) {
        return filter.toTable().chains().entrySet().stream()
                .filter(_ -> traffic.bridges() != null)
                .flatMap(chain -> chain.getValue().stream()
                        .filter(rule -> rule.target().equals("DOCKER")
                                || chain.getKey().matches("DOCKER(-INTERNAL|-ISOLATION-STAGE-[12])?")))
                .flatMap(rule -> rule.links(PacketField.OUT_LINK).stream())
                .distinct()
                .map(bridge -> "-i " + traffic.bridges() + " -o " + bridge
                        + " -m conntrack ! --ctstate RELATED,ESTABLISHED,DNAT -j DROP")
                .toList();
    }

    private List<String> published(AllowedTraffic traffic) {
        if (traffic.bridges() == null) {
            return List.of();
        }
        String root = owner + "-ports";
        Map<String, List<String>> copy = IptablesInputCopy.of(filter, owner, root);
        chains.putAll(copy);
        String match = "! -i " + traffic.bridges() + " -o " + traffic.bridges()
                + " -m conntrack --ctstate DNAT -m conntrack --ctstate NEW -j ";
        if (!filter.dropsByDefault(FilterHook.INPUT)) {
            return List.of(match + root, match + "ACCEPT");
        }
        // If possible, leave the rest to the firewall, which also logs it.
        return filter.dropsByDefault(FilterHook.FORWARD)
                ? List.of(match + root)
                : List.of(match + root, match + "DROP");
    }

    /** Adds the rules, and a jump to them in {@code chain}: before the first match of {@code next}, or at the end. */
    private void add(String chain, Predicate<IptablesRule> next, List<String> rules) {
        if (rules.isEmpty()) {
            return;
        }
        String name = owner + "-" + (chain.equals(IptablesFilter.DOCKER_CHAIN) ? "docker" : Values.normalize(chain));
        List<IptablesRule> before = filter.rules(chain).stream()
                .filter(rule -> !isOwn(rule.target()))
                .takeWhile(next.negate())
                .toList();
        chains.put(name, rules);
        jumps.add("-I " + chain + " " + (before.size() + 1) + " -j " + name);
        positions.put(chain, before.stream().filter(rule -> !jumpsToReeve(rule)).count());
    }

    /** Returns a value that changes only when the chains have to be written again. */
    List<Object> wanted() {
        return List.of(chains, positions);
    }

    /** Other owners' jumps do not count towards a position, or two owners would keep moving each other's. */
    private static boolean jumpsToReeve(IptablesRule rule) {
        return rule.target().startsWith("reeve-");
    }

    /** Returns this owner's chains as they are now, and the number of other tools' rules before each jump. */
    List<Object> present() {
        List<Object> found = new ArrayList<>();
        filter.chains().forEach((chain, rules) -> {
            if (isOwn(chain)) {
                found.add(Map.entry(chain, rules));
            } else {
                List<IptablesRule> relevant = rules.stream()
                        .filter(rule -> isOwn(rule.target()) || !jumpsToReeve(rule))
                        .toList();
                IntStream.range(0, relevant.size())
                        .filter(index -> isOwn(relevant.get(index).target()))
                        .forEach(index -> found.add(chain + " " + index));
            }
        });
        return found;
    }

    boolean isEmpty() {
        return chains.isEmpty();
    }

    /** Returns one transaction for {@code iptables-restore --noflush} that replaces this owner's chains and jumps. */
    String script() {
        List<String> obsolete = filter.chains().keySet().stream()
                .filter(name -> isOwn(name) && !chains.containsKey(name))
                .toList();
        List<String> lines = new ArrayList<>(List.of("*filter"));
        obsolete.forEach(name -> lines.add(":" + name + " - [0:0]"));
        chains.keySet().forEach(name -> lines.add(":" + name + " - [0:0]"));
        filter.chains()
                .forEach((chain, rules) -> rules.stream()
                        .filter(rule -> !isOwn(chain) && isOwn(rule.target()))
                        .forEach(rule -> lines.add("-D " + chain + " " + rule.matches() + " -j " + rule.target())));
        chains.forEach((name, rules) -> rules.forEach(rule -> lines.add("-A " + name + " " + rule)));
        lines.addAll(jumps);
        obsolete.forEach(name -> lines.add("-X " + name));
        return String.join("\n", lines) + "\nCOMMIT\n";
    }

    private boolean isOwn(String chain) {
        return chain.startsWith(owner + "-");
    }
}
