package dev.reeve.api.logs;

import java.util.Locale;

public enum LogLevel {
    DEBUG,
    INFO,
    WARN,
    ERROR,
    UNKNOWN;

    /** From the names and numbers that common loggers use. */
    public static LogLevel of(String word) {
        return switch (word.toLowerCase(Locale.ROOT)) {
            case "trace", "trc", "verbose", "debug", "dbg", "fine", "finer", "finest", "7", "10", "20" -> DEBUG;
            case "info", "inf", "information", "notice", "note", "log", "5", "6", "30" -> INFO;
            case "warn", "wrn", "warning", "4", "40" -> WARN;
            case "error",
                    "err",
                    "severe",
                    "crit",
                    "critical",
                    "alert",
                    "emerg",
                    "fatal",
                    "ftl",
                    "panic",
                    "dpanic",
                    "0",
                    "1",
                    "2",
                    "3",
                    "50",
                    "60" -> ERROR;
            default -> UNKNOWN;
        };
    }

    /** A known level also admits those above it; {@link #UNKNOWN} only itself. */
    public boolean admits(LogLevel other) {
        return this == other || (other != UNKNOWN && other.compareTo(this) > 0);
    }
}
