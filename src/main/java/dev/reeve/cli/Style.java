package dev.reeve.cli;

import dev.reeve.lifecycle.Health;
import dev.reeve.lifecycle.State;

/** Colours text, or leaves it alone. */
record Style(boolean coloured) {
    static final String PLAIN = "";
    static final String BOLD = "1";
    static final String DIM = "2";
    static final String RED = "31";
    static final String GREEN = "32";
    static final String YELLOW = "33";

    String paint(String code, String text) {
        return coloured && !code.isEmpty() ? "\033[" + code + "m" + text + "\033[0m" : text;
    }

    static String of(State state) {
        return switch (state) {
            case RUNNING, COMPLETED -> GREEN;
            case WAITING, STARTING, STOPPING, UNKNOWN -> YELLOW;
            case BACKING_OFF, FAILED -> RED;
            case STOPPED -> DIM;
        };
    }

    static String of(Health health) {
        return switch (health) {
            case NONE -> PLAIN;
            case STARTING -> YELLOW;
            case HEALTHY -> GREEN;
            case UNHEALTHY -> RED;
        };
    }

    static String pad(String text, int width) {
        return text + " ".repeat(Math.max(0, width - text.length()));
    }
}
