package dev.reeve.api;

import dev.reeve.core.lifecycle.Health;
import dev.reeve.core.lifecycle.InstanceState;

/** Colours text, or leaves it alone. */
public record TextStyle(boolean coloured) {
    public static final String PLAIN = "";
    public static final String BOLD = "1";
    public static final String DIM = "2";
    public static final String RED = "31";
    public static final String GREEN = "32";
    public static final String YELLOW = "33";

    public String paint(String code, String text) {
        return coloured && !code.isEmpty() ? "\033[" + code + "m" + text + "\033[0m" : text;
    }

    public static String of(InstanceState state) {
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
