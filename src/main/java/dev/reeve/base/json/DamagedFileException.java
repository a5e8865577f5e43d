package dev.reeve.base.json;

import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** One of Reeve's state files exists, but its contents are not valid in any format. */
public final class DamagedFileException extends IOException {

    DamagedFileException(Path file, String damage, @Nullable Exception cause) {
        super(file + " is damaged: " + damage, cause);
    }
}
