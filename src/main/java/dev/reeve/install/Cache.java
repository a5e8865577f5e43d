package dev.reeve.install;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.download.Sha256;
import dev.reeve.linux.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;

/** What saves a download or a look-up. Any of it may be deleted at any time. */
record Cache(Path folder) {
    /** The lines that were written under a key; none if there are none. */
    List<String> read(String key) throws IOException {
        Path file = entry(key);
        return Files.exists(file)
                ? new String(Files.readAllBytes(file), UTF_8).lines().toList()
                : List.of();
    }

    void write(String key, List<String> lines) throws IOException {
        Folders.createPrivate(folder);
        Path draft = Files.write(Files.createTempFile(folder, "", ".part"), lines);
        Files.move(draft, entry(key), StandardCopyOption.ATOMIC_MOVE);
    }

    /** For as much of a download as has come. */
    Path partOf(String sha256) throws IOException {
        Folders.createPrivate(folder);
        return folder.resolve(sha256 + ".part");
    }

    void dropStaleParts() throws IOException {
        for (Path file : Folders.list(folder)) {
            if (file.toString().endsWith(".part") && Programs.isStale(file)) {
                Files.delete(file);
            }
        }
    }

    private Path entry(String key) {
        return folder.resolve(Sha256.of(key));
    }
}
