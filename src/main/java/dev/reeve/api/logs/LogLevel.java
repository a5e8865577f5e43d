package dev.reeve.api.logs;

import java.util.Locale;

/** The severity of a log line. */
public enum LogLevel {
    DEBUG,
    INFO,
    WARN,
    ERROR,
    UNKNOWN;

    /** Parses a common logger's name for a level, or the number that syslog or pino gives it. */
    public static LogLevel of(String word) {
        return switch (word.toLowerCase(Locale.ROOT)) {
            case "trace", "trc", "verbose", "debug", "dbg", "fine", "finer", "finest" -> DEBUG;
            case "info", "inf", "information", "notice", "note", "log" -> INFO;
            case "warn", "wrn", "warning" -> WARN;
            case "error", "err", "severe", "crit", "critical", "alert", "emerg" -> ERROR;
            case "fatal", "ftl", "panic", "dpanic" -> ERROR;
            case "7", "10", "20" -> DEBUG;
            case "5", "6", "30" -> INFO;
            case "4", "40" -> WARN;
            case "0", "1", "2", "3", "50", "60" -> ERROR;
            default -> UNKNOWN;
        };
    }

    /** A known level also admits those above it; {@link #UNKNOWN} only itself. */
    public boolean admits(LogLevel other) {
        return this == other || (other != UNKNOWN && other.compareTo(this) > 0);
    }
}
