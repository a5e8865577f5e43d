package dev.reeve.api;

import java.io.InputStream;

/** A caller's standard input, which may be a terminal. */
public interface TerminalInput {
    /** For a command in its own JVM. Commands that read their input run in the agent. */
    TerminalInput NONE = new TerminalInput() {
        @Override
        public InputStream input() {
            return InputStream.nullInputStream();
        }

        @Override
        public boolean isTerminal() {
            return false;
        }

        @Override
        public void setRaw(boolean raw) {}

        @Override
        public void divertTo(SessionClient.Controls controls) {}
    };

    /** Nothing is taken from the caller until this is read. */
    InputStream input();

    boolean isTerminal();

    /** Passes keys on as they are typed, without echo. The terminal is restored however the command ends. */
    void setRaw(boolean raw);

    /** From now on, sends the caller's signals and terminal resizes to {@code controls}. */
    void divertTo(SessionClient.Controls controls);
}
