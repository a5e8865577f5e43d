package dev.reeve.firewall;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/**
 * An imagined IPv4 packet to evaluate rules against. A field that it lacks may have any value.
 *
 * @param fromAnyLink whether it may also arrive by another link than the one that it names
 */
record Packet(Hook hook, Map<Field, List<String>> fields, boolean fromAnyLink) {
    /** The first of a TCP connection. */
    static Packet at(Hook hook) {
        return new Packet(hook, Map.of(Field.FAMILY, List.of("ipv4")), false)
                .with(Field.PROTOCOL, "tcp")
                .with(Field.STATE, "new")
                .with(Field.DESTINATION_TYPE, hook == Hook.INPUT ? "local" : "unicast");
    }

    Packet with(Field field, String... values) {
        Map<Field, List<String>> changed = new EnumMap<>(fields);
        changed.put(field, List.of(values));
        return new Packet(hook, changed, fromAnyLink);
    }

    Packet between(String in, String out) {
        return with(Field.IN_LINK, in).with(Field.OUT_LINK, out);
    }

    Packet toPort(int original, int translated) {
        return with(Field.ORIGINAL_PORT, Integer.toString(original)).with(Field.PORT, Integer.toString(translated));
    }

    Packet orAnyLink() {
        return new Packet(hook, fields, true);
    }
}
