package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads the mounts of this process's mount namespace. */
public final class MountTable {
    private static final Pattern ESCAPE = Pattern.compile("\\\\([0-7]{3})");
    private static final Pattern REMOTE_TYPE =
            Pattern.compile("(fuse|fuseblk|nfs4?|cifs|smb3|9p|virtiofs|ceph|afs|autofs"
                    + "|lustre|gfs2|ocfs2|gpfs|beegfs|pvfs2|coda|vboxsf|prl_fs)[. ]");
    private static final int MOUNT_POINT = 4;
    private static final int STATFS_BYTES = 256;
    private static final int FLAGS_OFFSET = 80;
    private static final int READ_ONLY = 1;
    private static final int NO_SETUID = 2;
    private static final int NO_EXEC = 8;
    private static final Set<Integer> TMPFS_AND_RAMFS = Set.of(0x01021994, 0x858458f6);

    private MountTable() {}

    static Stream<Path> points() throws IOException {
        return lines().map(MountTable::pointOf);
    }

    /** Returns the mount points of network and FUSE file systems, which can stop responding. */
    public static Set<Path> remotePoints() throws IOException {
        return lines().filter(line -> {
                    int type = line.indexOf(" - ") + " - ".length();
                    return REMOTE_TYPE.matcher(line).region(type, line.length()).lookingAt();
                })
                .map(MountTable::pointOf)
                .collect(Collectors.toSet());
    }

    /** Returns the deepest of these mount points that contains a path. It does not access the file system. */
    public static Optional<Path> innermost(Set<Path> points, Path path) {
        return points.stream().filter(path::startsWith).max(Comparator.comparingInt(Path::getNameCount));
    }

    private static Stream<String> lines() throws IOException {
        return new String(Files.readAllBytes(Path.of("/proc/self/mountinfo")), UTF_8).lines();
    }

    private static Path pointOf(String line) {
        return unescape(line.split(" ", -1)[MOUNT_POINT]);
    }

    /** Decodes the octal escapes in a path from {@code mountinfo}. */
    public static Path unescape(String path) {
        return Path.of(ESCAPE.matcher(path)
                .replaceAll(
                        octal -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(octal.group(1), 8)))));
    }

    public static boolean isNoExec(Path directory) {
        return (statfs(directory, FLAGS_OFFSET) & NO_EXEC) != 0;
    }

    /** Returns which of the mount options {@code ro}, {@code nosuid} and {@code noexec} apply to a path. */
    public static List<String> restrictions(Path path) {
        long flags = statfs(path, FLAGS_OFFSET);
        return Stream.of(Map.entry(READ_ONLY, "ro"), Map.entry(NO_SETUID, "nosuid"), Map.entry(NO_EXEC, "noexec"))
                .filter(flag -> (flags & flag.getKey()) != 0)
                .map(Map.Entry::getValue)
                .toList();
    }

    /** Whether a directory is on tmpfs or ramfs, so that its files are not stored on a disk. */
    public static boolean isInMemory(Path directory) {
        return TMPFS_AND_RAMFS.contains((int) statfs(directory, 0));
    }

    /** Returns one field of the path's {@code struct statfs}, or 0 if the call fails. */
    private static long statfs(Path directory, int offset) {
        long[] fields = new long[STATFS_BYTES / Long.BYTES];
        Libc.callUnchecked("statfs", directory, fields);
        return fields[offset / Long.BYTES];
    }
}
