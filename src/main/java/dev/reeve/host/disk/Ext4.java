package dev.reeve.host.disk;

import dev.reeve.base.linux.OpenDirectory;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Makes file systems with e2fsprogs. A target is a sparse file, which is made, or a device that reads as zeros. */
public record Ext4(UserNamespace userNamespace) {
    /** Each lies in a directory that no other user can enter, and is shown only to the VMM that is to have it. */
    private static final int MODE = 0644;

    private static final long FEATURES_OFFSET = 1024 + 0x60;
    private static final int NEEDS_RECOVERY = 0x4;
    private static final long BLOCK_BYTES = 4096;
    private static final long SLACK_BYTES = 32L << 20;
    private static final long SPARE_INODES = 256;
    private static final long BYTES_PER_INODE = 16 << 10;

    private record Contents(long bytes, long files) {
        /** A file system that packs small files counts less than ext4 takes. */
        long room() {
            return bytes + bytes / 8 + files * BLOCK_BYTES + SLACK_BYTES;
        }
    }

    /** Whether its last writer ended without unmounting it, after which it cannot be mounted from a read-only disk. */
    public static boolean needsRecovery(Path disk) throws IOException {
        try (FileChannel file = FileChannel.open(disk)) {
            ByteBuffer features = ByteBuffer.allocate(1);
            return file.read(features, FEATURES_OFFSET) == 1 && (features.get(0) & NEEDS_RECOVERY) != 0;
        }
    }

    /** For reading only: as small as will do, and without a journal. */
    public void ofDirectory(Path directory, Path target) throws IOException, InterruptedException {
        Contents contents = measure(directory);
        fill(
                directory,
                target,
                contents.room(),
                List.of("-O", "^has_journal", "-N", Long.toString(contents.files() + SPARE_INODES)));
    }

    /** {@code wanted}, unless a directory needs more. */
    public ByteSize sizeFor(Path directory, ByteSize wanted) throws IOException, InterruptedException {
        Contents contents = measure(directory);
        return new ByteSize(Math.max(wanted.bytes(), Math.max(contents.room(), contents.files() * BYTES_PER_INODE)));
    }

    /** For writing, with what a directory holds. */
    public void ofDirectory(Path directory, Path target, ByteSize size) throws IOException, InterruptedException {
        fill(directory, target, size.bytes(), List.of("-i", Long.toString(BYTES_PER_INODE)));
    }

    public void empty(Path target, ByteSize size) throws IOException, InterruptedException {
        make(target, size.bytes(), List.of());
    }

    /** mke2fs leaves the top directory as root's, and adds a lost+found, which {@code initdb} would refuse. */
    private void fill(Path directory, Path target, long bytes, List<String> options)
            throws IOException, InterruptedException {
        String[] top = userNamespace
                .asRoot("stat", "--format=%u %g %a", "--", directory.toString())
                .run()
                .strip()
                .split(" ", 3);
        make(
                target,
                bytes,
                Stream.concat(options.stream(), Stream.of("-d", directory.toString()))
                        .toList());
        // It exits 0 whatever came of its commands, and the last fails if the directory had a lost+found with files in
        // it.
        userNamespace
                .asRoot("debugfs", "-w", "-f", "-", target.toString())
                .run("sif / uid " + top[0] + "\nsif / gid " + top[1] + "\nsif / mode 0"
                        + Integer.toOctalString(OpenDirectory.DIRECTORY | Integer.parseInt(top[2], 8))
                        + "\nrmdir lost+found\n");
    }

    private void make(Path target, long bytes, List<String> options) throws IOException, InterruptedException {
        if (Files.notExists(target)) {
            Files.setAttribute(Files.createFile(target), "unix:mode", MODE);
        }
        List<String> arguments = new ArrayList<>(List.of(
                "-q",
                "-F",
                "-t",
                "ext4",
                "-b",
                Long.toString(BLOCK_BYTES),
                "-I",
                "256",
                "-m",
                "0",
                "-O",
                "^resize_inode",
                "-E",
                "nodiscard,lazy_itable_init=1,lazy_journal_init=1"));
        arguments.addAll(options);
        arguments.addAll(List.of(target.toString(), Long.toString(Math.ceilDiv(bytes, BLOCK_BYTES))));
        userNamespace.asRoot("mke2fs", arguments.toArray(String[]::new)).run();
    }

    private Contents measure(Path directory) throws IOException, InterruptedException {
        // Where files are compressed, only their length tells. It counts holes too, but the disk is as sparse as they.
        return new Contents(count("--bytes", directory), count("--inodes", directory));
    }

    private long count(String unit, Path directory) throws IOException, InterruptedException {
        return Long.parseLong(userNamespace
                .asRoot("du", "--summarize", unit, "--", directory.toString())
                .run()
                .split("\\s", 2)[0]);
    }
}
