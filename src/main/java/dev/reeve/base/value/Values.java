package dev.reeve.base.value;

import dev.reeve.base.error.InvalidValueException;
import java.math.BigInteger;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Parses scalar values, and formats text for messages. Invalid text throws {@link InvalidValueException}. */
public final class Values {
    private static final int MAX_QUOTED_LENGTH = 80;
    private static final int MAX_LISTED = 8;
    private static final Pattern INTEGER = Pattern.compile("[+-]?\\d{1,18}");

    private Values() {}

    /** Multiplies a decimal by a unit, rounding down. Loading {@code BigDecimal} would add 10% to JVM start-up. */
    static BigInteger scaled(String decimal, long unit) {
        int places = decimal.contains(".") ? decimal.length() - decimal.indexOf('.') - 1 : 0;
        return new BigInteger(decimal.replace(".", ""))
                .multiply(BigInteger.valueOf(unit))
                .divide(BigInteger.TEN.pow(places));
    }

    /** Quotes a user's text for a message, shortening it if necessary. */
    public static String quote(String text) {
        String shown = text.length() > MAX_QUOTED_LENGTH ? text.substring(0, MAX_QUOTED_LENGTH) + "…" : text;
        String visible = shown.replace("\n", "\\n").replace("\u00A0", "<no-break space>");
        return "'" + visible.replaceAll("\\p{Cc}", "?") + "'";
    }

    /** Lists the first few names, followed by the number of remaining names. */
    public static String listAbbreviated(List<String> names) {
        String shown = String.join(", ", names.subList(0, Math.min(names.size(), MAX_LISTED)));
        return names.size() > MAX_LISTED ? shown + " and " + (names.size() - MAX_LISTED) + " more" : shown;
    }

    public static String normalize(String text) {
        return text.strip().toLowerCase(Locale.ROOT);
    }

    /** Returns the text if it is valid. Otherwise the message is the quoted text, followed by the complaint. */
    public static String require(boolean valid, String text, String complaint) {
        if (!valid) {
            throw new InvalidValueException(quote(text) + " " + complaint);
        }
        return text;
    }

    /** Throws {@link InvalidValueException} with the message if {@code invalid} is true. */
    public static void rejectIf(boolean invalid, String message) {
        if (invalid) {
            throw new InvalidValueException(message);
        }
    }

    /** Parses the value of an option or a parameter. An error starts with its name. */
    public static <V, T> T parseNamed(String name, V value, Function<V, T> parser) {
        try {
            return parser.apply(value);
        } catch (InvalidValueException invalid) {
            throw new InvalidValueException(name + ": " + invalid.getMessage());
        }
    }

    public static String matching(String text, String regex, String complaint) {
        return require(text.matches(regex), text, complaint);
    }

    public static boolean bool(String text) {
        return switch (normalize(text)) {
            case "true", "yes", "on", "y" -> true;
            case "false", "no", "off", "n" -> false;
            default -> throw new InvalidValueException(quote(text) + " is neither true nor false.");
        };
    }

    public static long longInteger(String text, long least, long most) {
        if (INTEGER.matcher(text.strip()).matches()) {
            long value = Long.parseLong(text.strip());
            if (value >= least && value <= most) {
                return value;
            }
        }
        throw new InvalidValueException(quote(text) + " is not a whole number from " + least + " to " + most + ".");
    }

    public static int integer(String text, int least, int most) {
        return (int) longInteger(text, least, most);
    }

    public static double decimal(String text, int least, int most) {
        if (text.strip().matches("\\d{1,9}(\\.\\d{0,9})?|\\.\\d{1,9}")) {
            double value = Double.parseDouble(text);
            if (value >= least && value <= most) {
                return value;
            }
        }
        throw new InvalidValueException(quote(text) + " is not a number from " + least + " to " + most + ".");
    }

    /** Parses an IP address without a lookup. Returns empty for anything else, even a lone number, which Java takes. */
    public static Optional<InetAddress> ipAddress(String text) {
        try {
            return text.contains(":") || text.matches("\\d+(\\.\\d+){3}")
                    ? Optional.of(InetAddress.ofLiteral(text))
                    : Optional.empty();
        } catch (IllegalArgumentException malformed) {
            return Optional.empty();
        }
    }

    /** Returns the matching choice, ignoring the text's case. The choices must be in lower case. */
    public static String keyword(String text, Collection<String> choices) {
        if (choices.contains(normalize(text))) {
            return normalize(text);
        }
        throw new InvalidValueException(
                quote(text) + " is not one of: " + String.join(", ", choices) + "." + Spelling.hint(text, choices));
    }

    /** Returns the enum constant with this name, ignoring case. */
    public static <E extends Enum<E>> E keyword(String text, Class<E> type) {
        List<String> names =
                Arrays.stream(type.getEnumConstants()).map(Values::name).toList();
        return type.getEnumConstants()[names.indexOf(keyword(text, names))];
    }

    /** Returns a constant's name as users read and write it. */
    public static String name(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    /** Removes a final full stop, so that a message can be quoted inside another. */
    public static String asClause(String sentence) {
        return sentence.endsWith(".") ? sentence.substring(0, sentence.length() - 1) : sentence;
    }
}
