package dev.reeve.api;

/**
 * Parses SGR sequences, {@code ESC [ … m}. It uses no regular expression, because a coloured log has several on every
 * line.
 */
final class SgrParser {
    private static final int MAX_LENGTH = 128;
    private static final int INDEXED = 5;
    private static final int DIRECT = 2;

    private SgrParser() {}

    /**
     * The end of the sequence at {@code start}, if it only sets colours, weight, italics, underline, reverse or
     * strike-through. Otherwise -1, as for concealment, blinking and other fonts.
     */
    static int harmlessEnd(String text, int start) {
        if (!text.startsWith("\033[", start)) {
            return -1;
        }
        int code = 0;
        boolean inSubparameters = false;
        boolean expectsColourMode = false;
        int colourValues = 0;
        for (int at = start + 2; at < Math.min(text.length(), start + MAX_LENGTH); at++) {
            char character = text.charAt(at);
            if (character >= '0' && character <= '9') {
                code = inSubparameters ? code : Math.min(code * 10 + character - '0', 1000);
            } else if (character == ':' && (code == 4 || isExtendedColour(code)) && colourValues == 0) {
                inSubparameters = true;
            } else if (character != ';' && character != 'm') {
                return -1;
            } else {
                if (colourValues > 0) {
                    colourValues--;
                } else if (expectsColourMode && (code == INDEXED || code == DIRECT)) {
                    colourValues = code == INDEXED ? 1 : 3;
                    expectsColourMode = false;
                } else if (expectsColourMode || !isHarmless(code)) {
                    return -1;
                } else {
                    expectsColourMode = isExtendedColour(code) && !inSubparameters;
                }
                if (character == 'm') {
                    return expectsColourMode || colourValues > 0 ? -1 : at + 1;
                }
                code = 0;
                inSubparameters = false;
            }
        }
        return -1;
    }

    /** Whether the sequence at {@code start} does nothing but reset. */
    static boolean resets(String text, int start) {
        return text.startsWith("\033[0m", start)
                || text.startsWith("\033[m", start)
                || text.startsWith("\033[00m", start);
    }

    private static boolean isExtendedColour(int code) {
        return code == 38 || code == 48 || code == 58;
    }

    private static boolean isHarmless(int code) {
        return code <= 4
                || code == 7
                || code == 9
                || (code >= 21 && code <= 49)
                || code == 58
                || code == 59
                || (code >= 90 && code <= 97)
                || (code >= 100 && code <= 107);
    }
}
