package dev.reeve.manifest.spec;

import dev.reeve.base.value.ByteSize;

/** How large one log file grows, and how many are kept, the current one included. */
public record LogLimits(ByteSize fileSize, int files) {
    public static final LogLimits DEFAULT = new LogLimits(ByteSize.parse("10m"), 5);
}
