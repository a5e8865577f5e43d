package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.util.regex.Pattern;

/** Validates the names that a server uses. Each check returns its text, or throws {@link InvalidValueException}. */
public final class ServerNames {
    private static final Pattern SPEC = Pattern.compile("[a-z0-9][a-z0-9_-]{0,62}");
    private static final Pattern WORD = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,99}");

    private ServerNames() {}

    /** A spec's name is also the default name of its project. */
    public static String spec(String text) {
        return check(
                isSpec(text),
                text,
                "a spec. Use up to 63 lower-case letters, digits, '_' and '-', with a letter or digit first.");
    }

    public static boolean isSpec(String text) {
        return SPEC.matcher(text).matches();
    }

    public static String node(String text) {
        return check(
                WORD.matcher(text).matches(),
                text,
                "a node. Use up to 100 letters, digits, '_', '.' and '-', with a letter or digit first.");
    }

    public static String credential(String text) {
        return check(
                WORD.matcher(text).matches(),
                text,
                "a credential. Use up to 100 letters, digits, '_', '.' and '-', with a letter or digit first.");
    }

    public static String repository(String text) {
        return check(
                WORD.matcher(text).matches() && !text.endsWith(".git"),
                text,
                "a repository. Use up to 100 letters, digits, '_', '.' and '-', with a letter or digit first and no .git.");
    }

    public static String host(String text) {
        return check(
                text.matches("[A-Za-z0-9][A-Za-z0-9.-]{0,252}|[0-9A-Fa-f:]*:[0-9A-Fa-f:.]*"),
                text,
                "a host. Give a name or an address alone.");
    }

    /** A destination as {@code ssh} accepts it. */
    public static String destination(String text) {
        return check(
                text.matches("[\\w\\[][\\w.@:/%\\[\\]-]{0,299}"),
                text,
                "a machine. Write it as for ssh: HOST, USER@HOST or ssh://USER@HOST:PORT.");
    }

    private static String check(boolean valid, String text, String advice) {
        if (!valid) {
            throw new InvalidValueException(Values.quote(text) + " cannot name " + advice);
        }
        return text;
    }
}
