package dev.reeve.host.install;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.Sha256;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;

/** Caches partial downloads and look-ups. Any of its files may be deleted at any time. */
record DownloadCache(Path directory) {
    /** Returns the lines stored under a key, or an empty list. */
    List<String> read(String key) throws IOException {
        Path file = entry(key);
        return Files.exists(file)
                ? new String(Files.readAllBytes(file), UTF_8).lines().toList()
                : List.of();
    }

    void write(String key, List<String> lines) throws IOException {
        Directories.createPrivate(directory);
        Path draft = Files.write(Files.createTempFile(directory, "", ".part"), lines);
        Files.move(draft, entry(key), StandardCopyOption.ATOMIC_MOVE);
    }

    Path partOf(String sha256) throws IOException {
        Directories.createPrivate(directory);
        return directory.resolve(sha256 + ".part");
    }

    void dropStaleParts() throws IOException {
        for (Path file : Directories.list(directory)) {
            if (file.toString().endsWith(".part") && InstalledPrograms.isStale(file)) {
                Files.delete(file);
            }
        }
    }

    private Path entry(String key) {
        return directory.resolve(Sha256.of(key));
    }
}
