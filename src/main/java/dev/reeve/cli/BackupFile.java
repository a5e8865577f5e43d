package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.InvalidValueException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes a backup that only its owner can read. An earlier one of that name stays until this one is whole. */
final class BackupFile {
    interface Writing<T> {
        T to(OutputStream output) throws IOException, InterruptedException;
    }

    private BackupFile() {}

    static <T> T write(Context context, String name, Writing<T> writing) throws IOException, InterruptedException {
        Path target = context.ownFile(name);
        if (Files.exists(target) && !Files.isRegularFile(target)) {
            throw new InvalidValueException(name + " is not a regular file. For a stream, use -.");
        }
        Path draft = Files.createTempFile(requireNonNull(target.getParent()).toRealPath(), ".reeve-backup-", "");
        try {
            T result;
            try (OutputStream output = Files.newOutputStream(draft)) {
                result = writing.to(output);
            }
            Folders.sync(draft);
            Folders.rename(draft, target);
            return result;
        } finally {
            Files.deleteIfExists(draft);
        }
    }
}
