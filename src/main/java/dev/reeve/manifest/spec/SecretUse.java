package dev.reeve.manifest.spec;

import org.jspecify.annotations.Nullable;

/**
 * A secret as one service gets it.
 *
 * @param name its name in the manifest
 * @param source the name that the agent stores it under
 * @param target the file's name, or in a container its absolute path
 * @param uid null for the service's user; likewise {@code gid}
 * @param version 0 until the agent has bound one
 */
public record SecretUse(
        String name,
        String source,
        String target,
        @Nullable Integer uid,
        @Nullable Integer gid,
        int mode,
        long version) {
    SecretUse withVersion(long bound) {
        return new SecretUse(name, source, target, uid, gid, mode, bound);
    }

    SecretUse withSourcePrefix(String prefix) {
        return new SecretUse(name, prefix + source, target, uid, gid, mode, version);
    }
}
