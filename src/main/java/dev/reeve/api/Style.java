package dev.reeve.api;

import dev.reeve.lifecycle.Health;
import dev.reeve.lifecycle.State;

/** Colours text, or leaves it alone. */
public record Style(boolean coloured) {
    public static final String PLAIN = "";
    public static final String BOLD = "1";
    public static final String DIM = "2";
    public static final String RED = "31";
    public static final String GREEN = "32";
    public static final String YELLOW = "33";

    public String paint(String code, String text) {
        return coloured && !code.isEmpty() ? "\033[" + code + "m" + text + "\033[0m" : text;
    }

    public static String of(State state) {
        return switch (state) {
            case RUNNING, COMPLETED -> GREEN;
            case WAITING, STARTING, STOPPING, UNKNOWN -> YELLOW;
            case BACKING_OFF, FAILED -> RED;
            case STOPPED -> DIM;
        };
    }

    public static String of(Health health) {
        return switch (health) {
            case NONE -> PLAIN;
            case STARTING -> YELLOW;
            case HEALTHY -> GREEN;
            case UNHEALTHY -> RED;
        };
    }

    public static String pad(String text, int width) {
        return text + " ".repeat(Math.max(0, width - text.length()));
    }
}
