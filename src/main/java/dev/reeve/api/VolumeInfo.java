package dev.reeve.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A volume and its snapshots. */
public record VolumeInfo(
        String name,

        @JsonPropertyDescription("The project that created it; null if it was created by hand.") @Nullable
        String project,

        boolean anonymous,
        @JsonPropertyDescription("folder, ext4 or thin.") String format,
        String path,
        Instant created,
        List<String> snapshots,

        @JsonPropertyDescription("Services, each as PROJECT/SERVICE.")
        List<String> usedBy,

        @JsonPropertyDescription("Only in a fleet.") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
        String node) {
    public VolumeInfo on(String where) {
        return new VolumeInfo(name, project, anonymous, format, path, created, snapshots, usedBy, where);
    }
}
