package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.AtomicFile;
import dev.reeve.host.daemon.BuildDirectory;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;

/**
 * Writes a backup that only its owner can read. An earlier backup of that name is kept until this one is complete. Any
 * other existing file is refused, unless {@code force} is set. {@code subject} says in messages what is backed up.
 */
record BackupFile(String name, String subject, Recognizer earlier, boolean force) {
    interface Writer<T> {
        T writeTo(OutputStream output) throws IOException, InterruptedException;
    }

    /** Recognises an earlier backup of the same subject. */
    interface Recognizer {
        boolean test(Path file) throws IOException;
    }

    <T> T write(CommandEnvironment context, Writer<T> writer) throws IOException, InterruptedException {
        Path target = context.callerFile(name);
        refuseUnrelated(target);
        Path directory = requireNonNull(target.getParent()).toRealPath();
        try (AtomicFile draft = new AtomicFile(BuildDirectory.current().shim(), directory, ".reeve-backup-")) {
            T result;
            try (OutputStream output = draft.output()) {
                result = writer.writeTo(output);
            }
            draft.sync();
            refuseUnrelated(target); // one may have appeared meanwhile
            draft.publish(target);
            return result;
        }
    }

    private void refuseUnrelated(Path target) throws IOException {
        if (Files.exists(target) && !Files.isRegularFile(target)) {
            throw new InvalidValueException(name + " is not a regular file. For a stream, use -.");
        }
        if (force || !Files.exists(target, LinkOption.NOFOLLOW_LINKS)) {
            return;
        }
        if (!Files.exists(target) || (Files.size(target) > 0 && !earlier.test(target))) {
            throw new InvalidValueException(name + " exists, and is not a backup of " + subject
                    + ". Name another file, or replace it with --force.");
        }
    }
}
