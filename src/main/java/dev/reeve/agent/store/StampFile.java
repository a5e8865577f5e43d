package dev.reeve.agent.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.util.Optional;

/**
 * The store's latest {@link StoreStamp}, kept outside it, by which an older copy or a lost write-ahead log is found out. It is
 * written after each commit and never synced, so it may lag but is never ahead of an intact store.
 *
 * @param synced the serial of the last commit that waited for the disk; a power cut may take later ones
 * @param bootId of the boot in which it was written
 */
record StampFile(StoreStamp latest, long synced, String bootId) {
    private static final int BYTES = 128;

    /** Empty if there is none, or a power cut has torn it. */
    static Optional<StampFile> read(StoreFiles files) throws IOException {
        try {
            String text = Files.readString(files.stamp(), ISO_8859_1).strip();
            if (!text.matches("\\w+ \\d{1,18} \\d{1,18} \\S+")) {
                return Optional.empty();
            }
            String[] words = text.split(" ", 4);
            return Optional.of(new StampFile(
                    new StoreStamp(words[0], Long.parseLong(words[1])), Long.parseLong(words[2]), words[3]));
        } catch (NoSuchFileException none) {
            return Optional.empty();
        }
    }

    /** In place and at one length, so that it needs no new space. */
    void write(StoreFiles files) throws IOException {
        String text = latest.id() + " " + latest.serial() + " " + synced + " " + bootId;
        files.createRecovery();
        try (RandomAccessFile file = new RandomAccessFile(files.stamp().toFile(), "rw")) {
            file.write((text + " ".repeat(Math.max(0, BYTES - 1 - text.length())) + "\n").getBytes(ISO_8859_1));
        }
    }

    /** What an intact store covers. */
    StoreStamp expectedIn(String currentBoot) {
        return bootId.equals(currentBoot) ? latest : new StoreStamp(latest.id(), synced);
    }
}
