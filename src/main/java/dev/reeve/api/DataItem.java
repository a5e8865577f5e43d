package dev.reeve.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A piece of data that a command deleted or kept. */
public record DataItem(
        Kind kind,

        @JsonPropertyDescription("A volume's name, VOLUME/SNAPSHOT, or SERVICE.REPLICA.")
        String name,

        @JsonPropertyDescription("Only in a fleet.") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
        String node,

        @JsonPropertyDescription("Why it was kept.") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
        String reason) {
    public enum Kind {
        VOLUME,
        SNAPSHOT,
        DATA_FOLDER,
        LOGS
    }

    public DataItem(Kind kind, String name) {
        this(kind, name, null, null);
    }

    /** A volume and each of its snapshots. */
    public static List<DataItem> of(VolumeInfo volume) {
        Stream<DataItem> snapshots = volume.snapshots().stream()
                .map(name -> new DataItem(Kind.SNAPSHOT, volume.name() + "/" + name, volume.node(), null));
        DataItem data = new DataItem(Kind.VOLUME, volume.name(), volume.node(), null);
        return Stream.concat(Stream.of(data), snapshots).toList();
    }

    public DataItem on(String where) {
        return new DataItem(kind, name, where, reason);
    }

    public boolean wasKept() {
        return reason != null;
    }

    public String describe() {
        String noun = switch (kind) {
            case VOLUME -> "volume ";
            case SNAPSHOT -> "snapshot ";
            case DATA_FOLDER -> "data directory of ";
            case LOGS -> "logs of ";
        };
        return noun + name + (node == null ? "" : " on " + node);
    }
}
