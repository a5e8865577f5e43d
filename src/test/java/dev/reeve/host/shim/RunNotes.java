package dev.reeve.host.shim;

/** Notes for tests outside this package. */
public final class RunNotes {
    private RunNotes() {}

    public static LaunchRecord named(String name) {
        return LaunchRecord.parse("name=" + name);
    }
}
