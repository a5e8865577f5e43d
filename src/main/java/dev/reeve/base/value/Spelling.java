package dev.reeve.base.value;

import java.util.Collection;
import java.util.Locale;

/** Suggests corrections for misspelt words. */
public final class Spelling {
    private static final int MAX_WORD_LENGTH = 100;

    private Spelling() {}

    /** Returns a suggestion to append to a message, with a leading space, or an empty string if no choice is close. */
    public static String hint(String word, Collection<String> choices) {
        if (word.length() > MAX_WORD_LENGTH) {
            return "";
        }
        String hint = "";
        int bound = Math.clamp(word.length() / 3, 1, 3) + 1;
        for (String choice : choices) {
            if (Math.abs(choice.length() - word.length()) < bound) {
                int distance = distance(word.toLowerCase(Locale.ROOT), choice.toLowerCase(Locale.ROOT));
                if (distance < bound) {
                    hint = " Did you mean '" + choice + "'?";
                    bound = distance;
                }
            }
        }
        return hint;
    }

    /** Returns the message for a name that is not defined, with a suggestion if there is one. */
    public static String noSuch(String kind, String name, Collection<String> defined) {
        return "There is no " + kind + " " + Values.quote(name) + "." + hint(name, defined);
    }

    /** Returns the edit distance, counting a swap of adjacent characters as one edit. */
    private static int distance(String a, String b) {
        int[][] cost = new int[a.length() + 1][b.length() + 1];
        for (int i = 0; i <= a.length(); i++) {
            for (int j = 0; j <= b.length(); j++) {
                if (i == 0 || j == 0) {
                    cost[i][j] = i + j;
                    continue;
                }
                int replaced = cost[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                cost[i][j] = Math.min(replaced, Math.min(cost[i - 1][j], cost[i][j - 1]) + 1);
                if (i > 1 && j > 1 && a.charAt(i - 1) == b.charAt(j - 2) && a.charAt(i - 2) == b.charAt(j - 1)) {
                    cost[i][j] = Math.min(cost[i][j], cost[i - 2][j - 2] + 1);
                }
            }
        }
        return cost[a.length()][b.length()];
    }
}
