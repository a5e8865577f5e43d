package dev.reeve.host.firewall;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.spec.Subnet;
import java.util.List;

/**
 * One test of a rule, which matches if the field has any of the values. A link's name may end in {@code *}, an address
 * may be a subnet, and addresses and ports may be ranges of the form {@code FIRST-LAST}.
 */
record RuleCondition(PacketField field, boolean negated, List<String> values) {
    static final RuleCondition UNKNOWN = new RuleCondition(PacketField.OTHER, false, List.of());

    /** In ascending order, so that a rule's result is the minimum of its conditions' results. */
    enum Match {
        NO,
        MAYBE,
        YES
    }

    Match test(SamplePacket packet) {
        List<String> actual = packet.fields().get(field);
        if (actual == null) {
            return Match.MAYBE;
        }
        try {
            if (values.stream().anyMatch(value -> actual.stream().anyMatch(each -> covers(value, each))) != negated) {
                return Match.YES;
            }
        } catch (InvalidValueException | NumberFormatException notUnderstood) {
            return Match.MAYBE;
        }
        return field == PacketField.IN_LINK && packet.fromAnyLink() ? Match.MAYBE : Match.NO;
    }

    boolean namesPort() {
        return !negated && (field == PacketField.PORT || field == PacketField.ORIGINAL_PORT);
    }

    private boolean covers(String value, String actual) {
        String[] ends = value.split("-", 2);
        String last = ends[ends.length - 1];
        return switch (field) {
            case IN_LINK, OUT_LINK ->
                value.endsWith("*") ? actual.startsWith(value.substring(0, value.length() - 1)) : value.equals(actual);
            case SOURCE, DESTINATION ->
                Subnet.parse(ends[0]).first() <= Subnet.number(actual)
                        && Subnet.number(actual) <= Subnet.parse(last).last();
            case PORT, ORIGINAL_PORT ->
                Integer.parseInt(ends[0]) <= Integer.parseInt(actual)
                        && Integer.parseInt(actual) <= Integer.parseInt(last);
            case FAMILY, PROTOCOL, STATE, DESTINATION_TYPE, OTHER -> value.equalsIgnoreCase(actual);
        };
    }
}
