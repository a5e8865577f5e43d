package dev.reeve.api;

import java.io.InputStream;

/** A caller's standard input, which may be a terminal. */
public interface TerminalInput {
    /** For a command in its own JVM. Commands that read their input run in the agent. */
    TerminalInput NONE = new TerminalInput() {};

    /** Nothing is taken from the caller until this is read. */
    default InputStream input() {
        return InputStream.nullInputStream();
    }

    default boolean isTerminal() {
        return false;
    }

    /** Passes keys on as they are typed, without echo. The terminal is restored however the command ends. */
    default void setRaw(boolean raw) {}

    /** From now on, sends the caller's signals and terminal resizes to {@code controls}. */
    default void divertTo(SessionClient.Controls controls) {}
}
