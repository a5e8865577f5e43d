package dev.reeve.base.json;

import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** A file of Reeve's own that is there, and is of no format that any build writes. */
public final class DamagedFileException extends IOException {
    private static final long serialVersionUID = 1;

    DamagedFileException(Path file, String damage, @Nullable Exception cause) {
        super(file + " is damaged: " + damage, cause);
    }
}
