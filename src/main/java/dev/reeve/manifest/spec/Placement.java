package dev.reeve.manifest.spec;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Where in a fleet a service may run. {@code maxPerNode} is 0 for no limit. */
public record Placement(
        List<Constraint> constraints,
        int maxPerNode,
        @Nullable OnLost onLost) {
    public static final String NAME = "node.hostname";
    public static final String ARCHITECTURE = "node.platform.arch";
    public static final String LABELS = "node.labels.";

    /** If this is not given, it depends on whether the service has a volume. */
    public enum OnLost {
        REPLACE,
        WAIT
    }

    /** {@code subject} uses Compose's names, such as {@code node.labels.zone}. */
    public record Constraint(String subject, boolean equal, String value) {
        private static final Pattern SYNTAX = Pattern.compile("([^\\s=!]+)\\s*([=!])=\\s*(\\S+)");

        public static Constraint parse(String text) {
            Matcher parts = SYNTAX.matcher(text.strip());
            Values.require(parts.matches(), text, "is not a constraint. Write it like node.labels.zone == north.");
            String subject = parts.group(1);
            if (subject.startsWith(LABELS)) {
                label(subject.substring(LABELS.length()));
            } else {
                subject = Values.keyword(subject, List.of(NAME, ARCHITECTURE, LABELS + "<name>"));
            }
            String value = subject.equals(ARCHITECTURE)
                    ? Platform.parse(parts.group(3)).architecture()
                    : label(parts.group(3));
            return new Constraint(subject, parts.group(2).equals("="), value);
        }

        public boolean matches(String node, String architecture, Map<String, String> labels) {
            String actual = switch (subject) {
                case NAME -> node;
                case ARCHITECTURE -> architecture;
                default -> labels.get(subject.substring(LABELS.length()));
            };
            return value.equals(actual) == equal;
        }

        @Override
        public String toString() {
            return subject + (equal ? " == " : " != ") + value;
        }
    }

    /** Validates a label's name or value. Returns it, or throws {@link InvalidValueException}. */
    public static String label(String text) {
        String advice = "Use up to 100 letters, digits, '_', '.', '/' and '-'.";
        return Values.matching(text, "\\w[\\w./-]{0,99}", "cannot be a label's name or value. " + advice);
    }
}
