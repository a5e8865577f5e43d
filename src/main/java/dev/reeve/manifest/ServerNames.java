package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.util.regex.Pattern;

/** Validates the names that a server uses. Each check returns its text, or throws {@link InvalidValueException}. */
public final class ServerNames {
    private static final Pattern SPEC = Pattern.compile("[a-z0-9][a-z0-9_-]{0,62}");
    private static final String WORD = "[A-Za-z0-9][A-Za-z0-9._-]{0,99}";
    private static final String WORD_ADVICE =
            "Use up to 100 letters, digits, '_', '.' and '-', with a letter or digit first";

    private ServerNames() {}

    /** A spec's name is also the default name of its project. */
    public static String spec(String text) {
        String advice = "Use up to 63 lower-case letters, digits, '_' and '-', with a letter or digit first.";
        return Values.require(isSpec(text), text, "cannot name a spec. " + advice);
    }

    public static boolean isSpec(String text) {
        return SPEC.matcher(text).matches();
    }

    public static String node(String text) {
        return Values.matching(text, WORD, "cannot name a node. " + WORD_ADVICE + ".");
    }

    public static String credential(String text) {
        return Values.matching(text, WORD, "cannot name a credential. " + WORD_ADVICE + ".");
    }

    public static String repository(String text) {
        boolean valid = text.matches(WORD) && !text.endsWith(".git");
        return Values.require(valid, text, "cannot name a repository. " + WORD_ADVICE + " and no .git.");
    }

    public static String host(String text) {
        String syntax = "[A-Za-z0-9][A-Za-z0-9.-]{0,252}|[0-9A-Fa-f:]*:[0-9A-Fa-f:.]*";
        return Values.matching(text, syntax, "cannot name a host. Give a name or an address alone.");
    }

    /** A destination as {@code ssh} accepts it. */
    public static String destination(String text) {
        String advice = "Write it as for ssh: HOST, USER@HOST or ssh://USER@HOST:PORT.";
        return Values.matching(text, "[\\w\\[][\\w.@:/%\\[\\]-]{0,299}", "cannot name a machine. " + advice);
    }
}
