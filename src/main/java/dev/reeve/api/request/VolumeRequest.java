package dev.reeve.api.request;

import dev.reeve.api.VolumeCopyResult;
import dev.reeve.api.VolumeInfo;
import dev.reeve.manifest.spec.Mount;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Requests about volumes, their snapshots and their backups. */
public sealed interface VolumeRequest<R> extends Request<R> {
    @Operation(right = Right.READ, tag = "ListVolumes")
    record ListVolumes() implements VolumeRequest<List<VolumeInfo>> {}

    /** A request about one volume. A fleet forwards it to the volume's node. */
    sealed interface OfVolume<R> extends VolumeRequest<R> {
        String volume();

        @Override
        default void validate() {
            Mount.Named.check(volume());
        }

        @Override
        default String auditSubject() {
            return volume();
        }
    }

    /** Returns true if the volume is new. In a fleet, {@code node} says where to create it; null lets the fleet choose. */
    @Operation(right = Right.ADMINISTER, tag = "CreateVolume", audit = "volume_create")
    record CreateVolume(String volume, @Nullable String node) implements OfVolume<Boolean> {}

    @Operation(right = Right.ADMINISTER, tag = "RemoveVolume", audit = "volume_remove")
    record RemoveVolume(String volume) implements OfVolume<Boolean> {}

    /** Freezes the volume's users during the copy, unless {@code live}. A null {@code name} means the current time. */
    @Operation(right = Right.ADMINISTER, tag = "Snapshot", audit = "volume_snapshot")
    record Snapshot(String volume, @Nullable String name, boolean live) implements OfVolume<VolumeCopyResult> {}

    @Operation(right = Right.ADMINISTER, tag = "RemoveSnapshot", audit = "snapshot_remove")
    record RemoveSnapshot(String volume, String name) implements OfVolume<Boolean> {}

    /** Writes a tar archive of the volume or a snapshot to the call's output. After a failure the archive is incomplete. */
    @Operation(right = Right.ADMINISTER, tag = "Backup", audit = "volume_backup")
    record Backup(String volume, @Nullable String snapshot, boolean live) implements OfVolume<VolumeCopyResult> {}

    /** Restores a snapshot, or without one the archive in the call's input. {@code node} is as in {@link CreateVolume}. */
    @Operation(right = Right.ADMINISTER, tag = "Restore", audit = "volume_restore")
    record Restore(
            String volume,
            @Nullable String snapshot,
            @Nullable String node) implements OfVolume<VolumeCopyResult> {}
}
