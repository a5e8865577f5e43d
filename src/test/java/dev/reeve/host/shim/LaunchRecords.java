package dev.reeve.host.shim;

/** Launch records for tests outside this package. */
public final class LaunchRecords {
    private LaunchRecords() {}

    public static LaunchRecord named(String name) {
        return LaunchRecord.parse("name=" + name);
    }
}
