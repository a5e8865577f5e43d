package dev.reeve.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The result of a snapshot, a backup or a restore.
 *
 * @param snapshot the snapshot that was created. A restore creates one of the volume's previous data, if there was any
 * @param running the services that could write to the volume while it was read
 * @param frozenMs how long the volume's users were frozen; 0 if none was
 */
public record VolumeCopyResult(String volume, @Nullable String snapshot, List<String> running, long frozenMs) {}
