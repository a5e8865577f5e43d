package dev.reeve.api.logs;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;

/** A line's level, message and fields, read as JSON, else as logfmt, else as text. */
public record ParsedLine(LogLevel level, String message, Map<String, @Nullable Object> fields) {
    private static final List<String> LEVEL_KEYS =
            List.of("level", "severity", "lvl", "levelname", "log.level", "loglevel", "@level", "@l");
    private static final List<String> MESSAGE_KEYS = List.of("msg", "message", "@message", "@m", "event", "payload");
    private static final int MAX_PREFIX_LENGTH = 100;
    private static final Pattern COLOUR = Pattern.compile("\\e\\[[0-9;]*+m");
    private static final Pattern PAIR =
            Pattern.compile("([\\w.@/-]++)=(?:\"((?:[^\"\\\\]++|\\\\.)*+)\"|(\\S*+))(?: ++|$)");
    private static final Pattern KLOG = Pattern.compile("[IWEF]\\d{4} [\\d:.]++ ++\\d++ [^]]*+] ?");
    private static final Pattern ESCAPE = Pattern.compile("\\\\([\"\\\\])");

    /** {@code [warn]} as Tor, Xray and nginx write it, {@code WARN} as sing-box and most others do, or a leading {@code warning:}. */
    private static final Pattern MARK = Pattern.compile(
            "\\[ ?([A-Za-z]{3,11}) {0,4}]|(?<![^\\s|])([A-Z]{3,11})(?:\\[\\d++])?+(?![^\\s:|])|^([A-Za-z]{3,11}):");

    /** What may stand before a level: nothing, a time, or something in brackets. Anything else is a sentence. */
    private static final Pattern PREFIX = Pattern.compile("^\\s*+$|\\d\\d:\\d\\d|^\\[");

    public static ParsedLine of(String line) {
        String text = (line.indexOf('\033') < 0 ? line : COLOUR.matcher(line).replaceAll("")).stripTrailing();
        Map<String, @Nullable Object> fields = text.startsWith("{") ? json(text) : logfmt(text);
        if (fields.isEmpty()) {
            return plain(text);
        }
        return new ParsedLine(
                first(fields, LEVEL_KEYS).map(LogLevel::of).orElse(LogLevel.UNKNOWN),
                first(fields, MESSAGE_KEYS).orElse(text),
                fields);
    }

    private static Map<String, @Nullable Object> json(String text) {
        try {
            Map<String, @Nullable Object> fields = new LinkedHashMap<>();
            JsonMapper.shared().readerForUpdating(fields).readValue(text);
            return fields;
        } catch (JacksonException notJson) {
            return Map.of();
        }
    }

    /** Empty unless the whole line is pairs. */
    private static Map<String, @Nullable Object> logfmt(String text) {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        Matcher pair = PAIR.matcher(text);
        for (int at = 0; at < text.length(); at = pair.end()) {
            if (!pair.region(at, text.length()).lookingAt()) {
                return Map.of();
            }
            String quoted = pair.group(2);
            fields.put(
                    pair.group(1),
                    quoted == null ? pair.group(3) : ESCAPE.matcher(quoted).replaceAll("$1"));
        }
        return fields;
    }

    private static ParsedLine plain(String text) {
        Matcher klog = KLOG.matcher(text);
        if (klog.lookingAt()) {
            LogLevel level =
                    text.startsWith("I") ? LogLevel.INFO : text.startsWith("W") ? LogLevel.WARN : LogLevel.ERROR;
            return new ParsedLine(level, text.substring(klog.end()), Map.of());
        }
        Matcher mark = MARK.matcher(text)
                .region(0, Math.min(text.length(), MAX_PREFIX_LENGTH))
                .useTransparentBounds(true);
        while (mark.find()) {
            LogLevel level = LogLevel.of(mark.group(mark.group(1) != null ? 1 : mark.group(2) != null ? 2 : 3));
            if (level != LogLevel.UNKNOWN
                    && PREFIX.matcher(text.substring(0, mark.start())).find()) {
                return new ParsedLine(level, text.substring(mark.end()).replaceFirst("^[\\s:|]*(- )?", ""), Map.of());
            }
        }
        return new ParsedLine(LogLevel.UNKNOWN, text, Map.of());
    }

    private static Optional<String> first(Map<String, @Nullable Object> fields, List<String> keys) {
        Map<String, @Nullable Object> folded = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        folded.putAll(fields);
        if (fields.get("log") instanceof Map<?, ?> nested) {
            folded.putIfAbsent("log.level", nested.get("level"));
        }
        for (String key : keys) {
            Object value = folded.get(key);
            if (value instanceof String || value instanceof Number) {
                return Optional.of(value.toString());
            }
        }
        return Optional.empty();
    }
}
