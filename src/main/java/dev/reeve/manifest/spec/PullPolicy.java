package dev.reeve.manifest.spec;

import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import java.time.Duration;
import java.util.List;

/** When {@code up} checks the registry. {@code period} is for {@link Mode#EVERY}. */
public record PullPolicy(Mode mode, Duration period) {
    public static final List<String> KEYWORDS =
            List.of("missing", "if_not_present", "always", "never", "build", "daily", "weekly");
    public static final PullPolicy MISSING = new PullPolicy(Mode.MISSING, Duration.ZERO);
    public static final PullPolicy NEVER = new PullPolicy(Mode.NEVER, Duration.ZERO);
    public static final PullPolicy ALWAYS = new PullPolicy(Mode.ALWAYS, Duration.ZERO);

    public enum Mode {
        MISSING,
        ALWAYS,
        NEVER,
        /** It is built at every {@code up}. */
        BUILD,
        EVERY
    }

    public static PullPolicy parse(String text) {
        String folded = Values.normalize(text);
        if (folded.matches("every_\\d{1,2}w.*")) {
            String[] parts = folded.substring("every_".length()).split("w", 2);
            Duration rest = parts[1].isEmpty() ? Duration.ZERO : Durations.parsePositive(parts[1]);
            return new PullPolicy(Mode.EVERY, rest.plusDays(7 * Long.parseLong(parts[0])));
        }
        if (folded.startsWith("every_")) {
            return new PullPolicy(Mode.EVERY, Durations.parsePositive(folded.substring("every_".length())));
        }
        String word = Values.keyword(text, KEYWORDS);
        return switch (word) {
            case "if_not_present" -> MISSING;
            case "daily" -> parse("every_1d");
            case "weekly" -> parse("every_1w");
            default -> new PullPolicy(Values.keyword(word, Mode.class), Duration.ZERO);
        };
    }

    @Override
    public String toString() {
        return Values.name(mode) + (mode == Mode.EVERY ? "_" + Durations.format(period) : "");
    }
}
