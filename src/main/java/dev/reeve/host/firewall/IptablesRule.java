package dev.reeve.host.firewall;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** A rule as {@code iptables --list-rules} prints it: the options before its target, which may be empty. */
record IptablesRule(List<Option> options, boolean isGoto, String target) {
    private static final Pattern WORD = Pattern.compile("\"(?:[^\"\\\\]|\\\\.)*+\"|\\S+");

    /** {@code value} keeps its quotes, so that it can be passed back to iptables. */
    record Option(boolean negated, String name, String value) {
        String text() {
            return ((negated ? "! " : "") + name + " " + value).strip();
        }
    }

    /** Parses the text after {@code -A CHAIN}. */
    static IptablesRule parse(String text) {
        List<Option> options = new ArrayList<>();
        boolean negated = false;
        for (String word : WORD.matcher(text).results().map(MatchResult::group).toList()) {
            Option last = options.isEmpty() ? new Option(false, "", "") : options.getLast();
            if (last.name().equals("-j") || last.name().equals("-g")) {
                options.removeLast();
                return new IptablesRule(options, last.name().equals("-g"), word);
            }
            boolean isComment = last.name().equals("--comment") && last.value().isEmpty();
            if (word.equals("!")) {
                negated = true;
            } else if ((word.startsWith("-") && !isComment) || options.isEmpty()) {
                options.add(new Option(negated, word, ""));
                negated = false;
            } else {
                options.removeLast();
                options.add(new Option(last.negated(), last.name(), (last.value() + " " + word).strip()));
            }
        }
        return new IptablesRule(options, false, "");
    }

    String matches() {
        return options.stream().map(Option::text).collect(joining(" "));
    }

    FilterRule toRule(Set<String> chains) {
        FilterRule.Action jump = isGoto ? FilterRule.Action.GOTO : FilterRule.Action.JUMP;
        FilterRule.Action action = switch (target) {
            case "ACCEPT" -> FilterRule.Action.ACCEPT;
            case "DROP", "REJECT" -> FilterRule.Action.DROP;
            case "RETURN" -> FilterRule.Action.RETURN;
            default -> chains.contains(target) ? jump : FilterRule.Action.CONTINUE;
        };
        List<RuleCondition> conditions = options.stream()
                .filter(option -> !option.name().matches("-m|--comment|--limit|--limit-burst|--syn"))
                .map(IptablesRule::condition)
                .toList();
        return new FilterRule(conditions, action, chains.contains(target) ? target : "");
    }

    private static RuleCondition condition(Option option) {
        PacketField field = switch (option.name()) {
            case "-i" -> PacketField.IN_LINK;
            case "-o" -> PacketField.OUT_LINK;
            case "-s", "--src-range" -> PacketField.SOURCE;
            case "-d", "--dst-range" -> PacketField.DESTINATION;
            case "-p" -> PacketField.PROTOCOL;
            case "--dport", "--dports" -> PacketField.PORT;
            case "--ctorigdstport" -> PacketField.ORIGINAL_PORT;
            case "--ctstate", "--state" -> PacketField.STATE;
            case "--dst-type" -> PacketField.DESTINATION_TYPE;
            default -> PacketField.OTHER;
        };
        String value = option.value().replaceAll("\\+$", "*").replace(':', '-');
        return new RuleCondition(field, option.negated(), List.of(value.split(",", -1)));
    }
}
