package dev.reeve.manifest.text;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import java.util.Collections;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Expands the variables in a project's files, with one size limit for all of them. */
public final class Interpolation {
    private static final long MAX_GROWTH = 64L << 20;

    private final Problems problems;
    private final Set<String> used = new HashSet<>();
    private long growth;

    public Interpolation(Problems problems) {
        this.problems = problems;
    }

    /** The names that have been looked up so far, whether they were set or not. */
    public Set<String> used() {
        return Collections.unmodifiableSet(used);
    }

    /** Expands values, never keys. */
    public YamlNode apply(YamlNode node, Map<String, String> variables) {
        Function<String, Optional<String>> lookup = name -> Optional.ofNullable(variables.get(name));
        return node.mapScalars(scalar -> expand(scalar.text(), scalar.position(), lookup)
                .<YamlNode>map(expanded -> new YamlNode.Scalar(expanded, scalar.bare(), scalar.position()))
                .orElseGet(() -> new YamlNode.Broken(scalar.position())));
    }

    /** Empty after an error has been reported. */
    Optional<String> expand(String text, SourcePosition position, Function<String, Optional<String>> variables) {
        if (growth > MAX_GROWTH) {
            return Optional.empty();
        }
        // Aliases repeat a text without adding to the file's size, so reading the text counts against the limit too.
        growth += text.length();
        Function<String, Optional<String>> recording = name -> {
            used.add(name);
            return variables.apply(name);
        };
        try {
            String expanded = Template.expand(text, recording, name -> problems.warn(position, unset(name)));
            problems.charge(expanded.length());
            growth += Math.max(0, expanded.length() - text.length());
            return Optional.of(expanded);
        } catch (InvalidValueException invalid) {
            problems.error(position, requireNonNull(invalid.getMessage()));
            return Optional.empty();
        } finally {
            if (growth > MAX_GROWTH) {
                problems.error(
                        position, "With its aliases and variables expanded, the project exceeds the limit of 64 MB.");
            }
        }
    }

    private static String unset(String name) {
        return "The variable " + name + " is not set, and is taken as empty. To leave it to the service, write $$"
                + name + ".";
    }
}
