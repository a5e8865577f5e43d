package dev.reeve.host.firewall;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** A hypothetical IPv4 packet. A missing field may have any value, as may its input link if {@code fromAnyLink}. */
record SamplePacket(FilterHook hook, Map<PacketField, List<String>> fields, boolean fromAnyLink) {
    /** Returns the first packet of a TCP connection. */
    static SamplePacket at(FilterHook hook) {
        return new SamplePacket(hook, Map.of(PacketField.FAMILY, List.of("ipv4")), false)
                .with(PacketField.PROTOCOL, "tcp")
                .with(PacketField.STATE, "new")
                .with(PacketField.DESTINATION_TYPE, hook == FilterHook.INPUT ? "local" : "unicast");
    }

    SamplePacket with(PacketField field, String... values) {
        Map<PacketField, List<String>> changed = new EnumMap<>(fields);
        changed.put(field, List.of(values));
        return new SamplePacket(hook, changed, fromAnyLink);
    }

    SamplePacket between(String in, String out) {
        return with(PacketField.IN_LINK, in).with(PacketField.OUT_LINK, out);
    }

    SamplePacket toPort(int original, int translated) {
        return with(PacketField.ORIGINAL_PORT, Integer.toString(original))
                .with(PacketField.PORT, Integer.toString(translated));
    }

    SamplePacket orAnyLink() {
        return new SamplePacket(hook, fields, true);
    }
}
