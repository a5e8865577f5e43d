package dev.reeve.host.volume;

import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Optional;

/**
 * The contents of a volume's {@code volume.json}. The project that created it is empty if it was created by hand.
 * {@code filling} is true while an image's files are being copied in.
 */
record VolumeMetadata(int version, String project, boolean anonymous, Instant created, boolean filling) {
    static final String FILE = "volume.json";
    private static final int VERSION = 1;

    static VolumeMetadata of(String project, boolean anonymous, Instant created) {
        return new VolumeMetadata(VERSION, project, anonymous, created.truncatedTo(ChronoUnit.MILLIS), false);
    }

    /** If the file is lost or damaged, the volume counts as created by hand, so only {@code volume rm} deletes it. */
    static VolumeMetadata read(Path volume) throws IOException {
        Optional<VolumeMetadata> stored = StoredJson.readIfIntact(volume.resolve(FILE), VERSION, VolumeMetadata.class);
        return stored.isPresent()
                ? stored.get()
                : of("", false, Files.getLastModifiedTime(volume).toInstant());
    }

    VolumeMetadata with(String newProject, boolean newFilling) {
        return new VolumeMetadata(VERSION, newProject, anonymous, created, newFilling);
    }

    void write(Path volume) throws IOException {
        Directories.replace(volume.resolve(FILE), Json.write(this));
    }
}
