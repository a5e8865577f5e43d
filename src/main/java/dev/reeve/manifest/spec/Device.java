package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.util.HexFormat;
import java.util.stream.Stream;

/** How a route recognises a device's packets. */
public sealed interface Device {
    int LEAST_BITS = 8;

    /** In lower case, with colons. */
    record Mac(String address) implements Device {
        @JsonValue
        @Override
        public String toString() {
            return address;
        }
    }

    record Addresses(Subnet subnet) implements Device {
        public boolean isSingle() {
            return subnet.size() == 1;
        }

        @JsonValue
        @Override
        public String toString() {
            return isSingle() ? Subnet.address(subnet.first()) : subnet.toString();
        }
    }

    /** All traffic that arrives on the VLAN of the route's gateway. */
    record Vlan() implements Device {
        @JsonValue
        @Override
        public String toString() {
            return "vlan";
        }
    }

    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    static Device parse(String text) {
        String folded = Values.normalize(text);
        if (folded.equals("vlan")) {
            return new Vlan();
        }
        if (folded.matches("\\p{XDigit}{2}([:-]\\p{XDigit}{2}){5}")) {
            boolean unicast = HexFormat.fromHexDigit(folded.charAt(1)) % 2 == 0;
            Values.require(unicast, text, "is a multicast MAC address, which no device sends from.");
            return new Mac(folded.replace('-', ':'));
        }
        if (!folded.matches("[\\d./]+")) {
            throw new InvalidValueException(Values.quote(text)
                    + " is not a MAC address, an IPv4 address or subnet, or 'vlan'."
                    + (folded.contains("::") ? " A device changes its IPv6 addresses, so name its MAC address." : ""));
        }
        Subnet subnet = Subnet.parse(folded);
        boolean reserved = Stream.of("0.0.0.0/8", "127.0.0.0/8", "224.0.0.0/3")
                .map(Subnet::parse)
                .anyMatch(subnet::overlaps);
        boolean usable = subnet.bits() >= LEAST_BITS && !reserved;
        Values.require(usable, text, "has addresses that no device has. Give the LAN's subnet.");
        if (subnet.first() != Subnet.number(folded.split("/", 2)[0])) {
            throw new InvalidValueException(Values.quote(text) + " could mean one device or all of " + subnet
                    + ". Write the address alone, or that.");
        }
        return new Addresses(subnet);
    }
}
