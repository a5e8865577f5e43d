package dev.reeve.base.value;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.reeve.base.error.InvalidValueException;
import java.math.BigInteger;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A size in Compose syntax: bytes, or a number with a binary unit such as {@code k}, {@code m} or {@code g}. */
public record ByteSize(@JsonValue long bytes) {
    private static final String UNITS = "kmgt";
    private static final Pattern SYNTAX = Pattern.compile("(\\d{1,18}(?:\\.\\d{1,9})?) ?(?:([kmgt])i?)?b?");

    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public ByteSize {}

    public static ByteSize parse(String text) {
        Matcher parts = SYNTAX.matcher(Values.normalize(text));
        if (parts.matches()) {
            int power = parts.group(2) == null ? 0 : UNITS.indexOf(parts.group(2)) + 1;
            BigInteger bytes = Values.scaled(parts.group(1), 1L << (10 * power));
            if (bytes.bitLength() < Long.SIZE - 1) {
                return new ByteSize(bytes.longValue());
            }
        }
        throw new InvalidValueException(Values.quote(text) + " is not a size. Write it like 512k, 10m or 1g.");
    }

    public static ByteSize parse(String text, String least, String most) {
        ByteSize size = parse(text);
        if (size.bytes < parse(least).bytes || size.bytes > parse(most).bytes) {
            throw new InvalidValueException(Values.quote(text) + " is not a size from " + least + " to " + most + ".");
        }
        return size;
    }

    /** Formats the size for display, rounded, such as {@code 1.5G}. */
    public String formatRounded() {
        if (bytes < 1024) {
            return bytes + "B";
        }
        int power = Math.clamp((Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes)) / 10, 1, UNITS.length());
        long tenths = Math.round(bytes * 10.0 / (1L << (10 * power)));
        return tenths / 10
                + (tenths < 100 ? "." + tenths % 10 : "")
                + UNITS.substring(power - 1, power).toUpperCase(Locale.ROOT);
    }

    @Override
    public String toString() {
        int power = bytes == 0 ? 0 : Math.min(Long.numberOfTrailingZeros(bytes) / 10, UNITS.length());
        return power == 0 ? Long.toString(bytes) : (bytes >> (10 * power)) + UNITS.substring(power - 1, power);
    }
}
