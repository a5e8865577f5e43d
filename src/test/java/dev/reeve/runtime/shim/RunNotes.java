package dev.reeve.runtime.shim;

/** Notes for tests outside this package. */
public final class RunNotes {
    private RunNotes() {}

    public static RunNote named(String name) {
        return RunNote.parse("name=" + name);
    }
}
