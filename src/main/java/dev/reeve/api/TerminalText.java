package dev.reeve.api;

import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Makes text that others wrote safe to show: it can then colour itself, but not move the cursor or command a terminal. */
public final class TerminalText {
    public static final String RESET = "\033[0m";

    private static final String CSI = "(?:\\e\\[|\\x9b)[0-?]*+[ -/]*+";

    /** OSC, DCS, SOS, PM and APC. One that never ends is shown as text, so that it cannot hide the rest of a line. */
    private static final String CONTROL_STRING = "(?:\\e[\\]PX^_]|[\\x90\\x98\\x9d-\\x9f])\\P{Cc}*+";

    /** The last choice takes any ESC that the others have not, so what is left cannot form a new sequence. */
    private static final Pattern CONTROL = Pattern.compile(
            CSI + "[@-~]|" + CONTROL_STRING + "(?:\\a|\\e\\\\|\\x9c)|\\e[ -/]*+[0-~]|\\r++|[\\p{Cc}&&[^\\t\\n]]");

    private static final Pattern UNFINISHED =
            Pattern.compile("(?:" + CSI + "|" + CONTROL_STRING + "\\e?|\\e[ -/]*+)\\z");

    /** Colours, weight, italics, underline, reverse and strike-through. Not concealment, blinking or other fonts. */
    private static final Pattern APPEARANCE = Pattern.compile("\\e\\[(?:(?:[345]8;5;\\d{1,3}|[345]8;2(?:;\\d{0,3}){3}"
            + "|[345]8(?::\\d{0,3}){2,5}|4:\\d|0?[0-479]|2\\d|[34][0-79]|59|(?:9|10)[0-7])?(?:;|(?=m))){1,16}+m");

    private static final Pattern RESETS = Pattern.compile("\\e\\[0{0,2}m");
    private static final Pattern JSON_CONTROL = Pattern.compile("[\\x7f-\\x9f]");

    private TerminalText() {}

    /** Keeps colours, tabs and newlines, and ends in the default colour. */
    public static String coloured(String text) {
        String safe = colouredPart(text);
        return endsColoured(safe, false) ? safe + RESET : safe;
    }

    /** The same for a part of a longer text, whose last colour goes on. */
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
        return last < 0
                ? before
                : !RESETS.matcher(safe).region(last, safe.length()).lookingAt();
    }

    /** Where a sequence begins that the text ends in the middle of; its length if there is none. */
    public static int unfinishedAt(String text) {
        Matcher matcher = UNFINISHED.matcher(text);
        return matcher.find() ? matcher.start() : text.length();
    }

    /** The same JSON value, with escapes for the control characters that JSON may hold as they are. */
    public static String json(String json) {
        return hasControls(json)
                ? JSON_CONTROL
                        .matcher(json)
                        .replaceAll(control -> String.format(
                                Locale.ROOT, "\\\\u%04x", (int) control.group().charAt(0)))
                : json;
    }

    private static String filter(String text, boolean colours) {
        return hasControls(text)
                ? CONTROL.matcher(text).replaceAll(control -> replacement(text, control, colours))
                : text;
    }

    private static String replacement(String text, MatchResult control, boolean colours) {
        if (text.charAt(control.start()) == '\r') {
            // A progress bar's states stay apart, where a terminal would have drawn each over the last.
            boolean within = control.start() > 0 && control.end() < text.length() && text.charAt(control.end()) != '\n';
            return within ? " " : "";
        }
        return colours && APPEARANCE.matcher(control.group()).matches() ? control.group() : "";
    }

    private static boolean hasControls(String text) {
        for (int at = 0; at < text.length(); at++) {
            char character = text.charAt(at);
            if (Character.isISOControl(character) && character != '\t' && character != '\n') {
                return true;
            }
        }
        return false;
    }
}
