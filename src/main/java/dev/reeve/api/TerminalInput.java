package dev.reeve.api;

import java.io.InputStream;

/** A caller's standard input, and the terminal that it may be. */
public interface TerminalInput {
    /** For a command in a JVM of its own. Those that read their input run in the agent. */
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

    /** Passes keys on as they are typed, and shows none. The terminal is restored however the command ends. */
    void setRaw(boolean raw);

    /** From now on, the caller's signals and changes of size go there. */
    void divertTo(SessionClient.Controls controls);
}
