package dev.reeve.manifest.spec;

import org.jspecify.annotations.Nullable;

/**
 * What each replica of a service may use. Null is no limit.
 *
 * @param cpuShares a weight among services that want the CPU at once, where 1024 is the usual
 * @param cpus a quota, in cores
 */
public record Limits(
        @Nullable ByteSize memory,
        @Nullable Integer cpuShares,
        @Nullable Double cpus,
        @Nullable Integer pids) {
    public static final Limits NONE = new Limits(null, null, null, null);
}
