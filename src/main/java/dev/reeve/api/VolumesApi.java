package dev.reeve.api;

import dev.reeve.host.volume.Volumes;
import java.io.IOException;
import java.util.List;

/** The operations on volumes. */
public interface VolumesApi {
    List<Volumes.Info> volumes() throws IOException, InterruptedException;

    /** Returns whether it is new. */
    boolean createVolume(String name) throws IOException, InterruptedException;

    void removeVolume(String name) throws IOException, InterruptedException;

    default void removeSnapshot(String volume, String name) throws IOException, InterruptedException {
        copies().removeSnapshot(volume, name);
    }

    VolumeCopyOperations copies();
}
