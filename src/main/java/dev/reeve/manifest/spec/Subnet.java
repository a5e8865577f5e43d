package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.reeve.base.value.Values;
import java.util.Arrays;

/** A range of IPv4 addresses, each of which is a number from 0 to 2³² - 1. */
public record Subnet(long first, int bits) {
    private static final int ADDRESS_BITS = 32;

    /** Reads {@code ADDRESS/BITS}, or one address. */
    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public static Subnet parse(String text) {
        String[] parts = text.strip().split("/", 2);
        int bits = parts.length == 2 ? Values.integer(parts[1], 0, ADDRESS_BITS) : ADDRESS_BITS;
        return new Subnet(number(parts[0]) >> (ADDRESS_BITS - bits) << (ADDRESS_BITS - bits), bits);
    }

    public static long number(String address) {
        Values.matching(address, "\\d{1,3}(\\.\\d{1,3}){3}", "is not an IPv4 address.");
        return Arrays.stream(address.split("\\.", -1))
                .mapToLong(part -> Values.integer(part, 0, 255))
                .reduce(0, (high, low) -> high << Byte.SIZE | low);
    }

    public static String address(long number) {
        return (number >> 24) + "." + (number >> 16 & 255) + "." + (number >> 8 & 255) + "." + (number & 255);
    }

    public long size() {
        return 1L << (ADDRESS_BITS - bits);
    }

    public long last() {
        return first + size() - 1;
    }

    /** Whether a host can have this address: it is in the range, and is not the first or last address. */
    public boolean isHostAddress(long address) {
        return address > first && address < last();
    }

    public boolean overlaps(Subnet other) {
        return first <= other.last() && other.first <= last();
    }

    @JsonValue
    @Override
    public String toString() {
        return address(first) + "/" + bits;
    }
}
