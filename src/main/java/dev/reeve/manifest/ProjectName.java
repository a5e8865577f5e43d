package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.util.regex.Pattern;

/** A project's name: from the flag, the variable, the last {@code name:} or the directory, in that order. */
public final class ProjectName {
    public static final String VARIABLE = "COMPOSE_PROJECT_NAME";

    private static final int MAX_LENGTH = 63;
    private static final Pattern SYNTAX = Pattern.compile("[a-z0-9][a-z0-9_-]{0,62}");

    private ProjectName() {}

    /** Returns the name, or throws {@link InvalidValueException}. */
    public static String check(String name) {
        String advice = "Use up to 63 lower-case letters, digits, '-' and '_', with a letter or digit first.";
        return Values.require(SYNTAX.matcher(name).matches(), name, "cannot name a project. " + advice);
    }

    /** Removes the characters that a name cannot contain. The result may be empty. */
    public static String normalize(String text) {
        String name = Values.normalize(text).replaceAll("[^a-z0-9_-]", "").replaceFirst("^[_-]+", "");
        return name.substring(0, Math.min(name.length(), MAX_LENGTH));
    }
}
