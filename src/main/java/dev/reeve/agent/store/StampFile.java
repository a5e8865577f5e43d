package dev.reeve.agent.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.util.Optional;

/**
 * The latest {@link StoreStamp}, kept outside the store to detect an outdated copy or a lost write-ahead log. The file
 * is written after each commit and never synced, so it can lag behind an intact store but is never ahead of it.
 *
 * @param synced the serial of the last commit that was synced to disk; a power cut can lose later commits
 * @param bootId the boot in which the file was written
 */
record StampFile(StoreStamp latest, long synced, String bootId) {
    private static final int BYTES = 128;

    /** Returns empty if the file is missing, or if a power cut left it incomplete. */
    static Optional<StampFile> read(StoreFiles files) throws IOException {
        try {
            String text = Files.readString(files.stamp(), ISO_8859_1).strip();
            if (!text.matches("\\w+ \\d{1,18} \\d{1,18} \\S+")) {
                return Optional.empty();
            }
            String[] fields = text.split(" ", 4);
            return Optional.of(new StampFile(
                    new StoreStamp(fields[0], Long.parseLong(fields[1])), Long.parseLong(fields[2]), fields[3]));
        } catch (NoSuchFileException none) {
            return Optional.empty();
        }
    }

    /** Overwrites the file in place with a fixed length, so that it also works on a full disk. */
    void write(StoreFiles files) throws IOException {
        String text = latest.id() + " " + latest.serial() + " " + synced + " " + bootId;
        files.createRecovery();
        try (RandomAccessFile file = new RandomAccessFile(files.stamp().toFile(), "rw")) {
            file.write((text + " ".repeat(Math.max(0, BYTES - 1 - text.length())) + "\n").getBytes(ISO_8859_1));
        }
    }

    /** Returns the stamp that an intact store must have reached. */
    StoreStamp expectedIn(String currentBoot) {
        return bootId.equals(currentBoot) ? latest : new StoreStamp(latest.id(), synced);
    }
}
