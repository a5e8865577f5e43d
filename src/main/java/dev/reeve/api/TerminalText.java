package dev.reeve.api;

import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Makes untrusted text safe to show. The text can still set colours, but cannot move the cursor or control the
 * terminal.
 */
public final class TerminalText {
    public static final String RESET = "\033[0m";

    private static final String CSI = "(?:\\e\\[|\\x9b)[0-?]*+[ -/]*+";

    /** OSC, DCS, SOS, PM and APC. One that never ends is shown as text, so that it cannot hide the rest of a line. */
    private static final String CONTROL_STRING = "(?:\\e[\\]PX^_]|[\\x90\\x98\\x9d-\\x9f])\\P{Cc}*+";

    /** Any other ESC is removed too, so the remaining text cannot form a new sequence. */
    private static final Pattern CONTROL =
            Pattern.compile(CSI + "[@-~]|" + CONTROL_STRING + "(?:\\a|\\e\\\\|\\x9c)|\\e[ -/]*+[0-~]|\\r++");

    private static final Pattern UNFINISHED =
            Pattern.compile("(?:" + CSI + "|" + CONTROL_STRING + "\\e?|\\e[ -/]*+)\\z");

    private static final Pattern JSON_CONTROL = Pattern.compile("[\\x7f-\\x9f]");

    private TerminalText() {}

    /** Keeps colours, tabs and newlines, and ends in the default colour. */
    public static String coloured(String text) {
        String safe = colouredPart(text);
        return endsColoured(safe, false) ? safe + RESET : safe;
    }

    /** The same for part of a longer text. The last colour is not reset. */
    public static String colouredPart(String text) {
        return filter(text, true);
    }

    /** One line, with no colours. */
    public static String line(String text) {
        return filter(text, false).replace('\n', ' ');
    }

    /** Whether a colour is set after {@code safe}, which {@link #colouredPart} returned. */
    public static boolean endsColoured(String safe, boolean before) {
        int last = safe.lastIndexOf('\033');
        return last < 0 ? before : !SgrParser.resets(safe, last);
    }

    /** Returns the start of an incomplete sequence at the end of the text, or the text's length if there is none. */
    public static int incompleteSequenceStart(String text) {
        Matcher matcher = UNFINISHED.matcher(text);
        return matcher.find() ? matcher.start() : text.length();
    }

    /** Escapes the control characters that JSON allows unescaped. The value stays the same. */
    public static String json(String json) {
        if (nextControl(json, 0) == json.length()) {
            return json;
        }
        Matcher controls = JSON_CONTROL.matcher(json);
        return controls.replaceAll(control -> "\\\\u" + HexFormat.of().toHexDigits(json.charAt(control.start())));
    }

    private static String filter(String text, boolean colours) {
        StringBuilder safe = null;
        int copied = 0;
        for (int at = nextControl(text, 0); at < text.length(); ) {
            int end = colours ? SgrParser.harmlessEnd(text, at) : -1;
            if (end < 0) {
                end = endOfControl(text, at);
                safe = safe == null ? new StringBuilder(text.length()) : safe;
                safe.append(text, copied, at).append(separates(text, at, end) ? " " : "");
                copied = end;
            }
            at = nextControl(text, end);
        }
        return safe == null ? text : safe.append(text, copied, text.length()).toString();
    }

    private static int endOfControl(String text, int start) {
        Matcher control = CONTROL.matcher(text).region(start, text.length());
        return control.lookingAt() ? control.end() : start + 1;
    }

    /** Keeps a progress bar's states apart, where a terminal would have drawn each over the last. */
    private static boolean separates(String text, int start, int end) {
        return text.charAt(start) == '\r' && start > 0 && end < text.length() && text.charAt(end) != '\n';
    }

    /** The text's length if there is none. */
    private static int nextControl(String text, int from) {
        for (int at = from; at < text.length(); at++) {
            char character = text.charAt(at);
            if (Character.isISOControl(character) && character != '\t' && character != '\n') {
                return at;
            }
        }
        return text.length();
    }
}
