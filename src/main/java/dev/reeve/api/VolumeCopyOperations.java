package dev.reeve.api;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Snapshots, which stay with their volume, and backups, which are tar archives. */
public interface VolumeCopyOperations {
    /**
     * What was done.
     *
     * @param snapshot the one that was made: for a restore, of what the volume held before, if it was there
     * @param running the services that could write to the volume while it was read
     * @param frozenMs for how many milliseconds its users were frozen; 0 if none was
     */
    record Done(String volume, @Nullable String snapshot, List<String> running, long frozenMs) {}

    /** Of one moment, unless {@code live}, which freezes no container. {@code name} is null for the time. */
    Done snapshot(String volume, @Nullable String name, boolean live) throws IOException, InterruptedException;

    void removeSnapshot(String volume, String name) throws IOException, InterruptedException;

    /** Of the volume as for {@link #snapshot}, or of a snapshot. One that fails is no complete archive. */
    Done backUp(String volume, @Nullable String snapshot, boolean live, OutputStream tar)
            throws IOException, InterruptedException;

    Done restore(String volume, String snapshot) throws IOException, InterruptedException;

    Done restore(String volume, InputStream archive) throws IOException, InterruptedException;
}
