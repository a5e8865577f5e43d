package dev.reeve.base.value;

/** Punctuation for a message that is quoted inside another. */
public final class Sentences {
    private Sentences() {}

    /** Removes the final full stop, if there is one, so that the outer message can add its own. */
    public static String asClause(String sentence) {
        return sentence.endsWith(".") ? sentence.substring(0, sentence.length() - 1) : sentence;
    }
}
