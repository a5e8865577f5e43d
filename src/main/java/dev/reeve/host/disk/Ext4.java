package dev.reeve.host.disk;

import dev.reeve.base.linux.OpenDirectory;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Creates ext4 file systems with e2fsprogs. The target is a new sparse file, or a device that reads as zeros. */
public record Ext4(UserNamespace userNamespace) {
    /** Disk files are in directories that other users cannot enter, and are only exposed to their VMM. */
    private static final int MODE = 0644;

    private static final long FEATURES_OFFSET = 1024 + 0x60;
    private static final int NEEDS_RECOVERY = 0x4;
    private static final long BLOCK_BYTES = 4096;
    private static final long SPARE_BYTES = 32L << 20;
    private static final long SPARE_INODES = 256;
    private static final long BYTES_PER_INODE = 16 << 10;

    private record Contents(long bytes, long files) {
        /** Adds a margin, because the source file system may store small files more compactly than ext4. */
        long requiredBytes() {
            return bytes + bytes / 8 + files * BLOCK_BYTES + SPARE_BYTES;
        }
    }

    /** Returns true if the disk was not unmounted cleanly. Such a disk cannot be mounted from a read-only device. */
    public static boolean needsRecovery(Path disk) throws IOException {
        try (FileChannel file = FileChannel.open(disk)) {
            ByteBuffer features = ByteBuffer.allocate(1);
            return file.read(features, FEATURES_OFFSET) == 1 && (features.get(0) & NEEDS_RECOVERY) != 0;
        }
    }

    /** Creates a minimal, read-only copy of a directory, without a journal. */
    public void createFromDirectory(Path directory, Path target) throws IOException, InterruptedException {
        Contents contents = measure(directory);
        String inodes = Long.toString(contents.files() + SPARE_INODES);
        fill(directory, target, contents.requiredBytes(), List.of("-O", "^has_journal", "-N", inodes));
    }

    /** Returns {@code wanted}, or a larger size if the directory needs it. */
    public ByteSize sizeFor(Path directory, ByteSize wanted) throws IOException, InterruptedException {
        Contents contents = measure(directory);
        return new ByteSize(
                Math.max(wanted.bytes(), Math.max(contents.requiredBytes(), contents.files() * BYTES_PER_INODE)));
    }

    /** Creates a writable file system that contains a copy of a directory. */
    public void createFromDirectory(Path directory, Path target, ByteSize size)
            throws IOException, InterruptedException {
        fill(directory, target, size.bytes(), List.of("-i", Long.toString(BYTES_PER_INODE)));
    }

    public void createEmpty(Path target, ByteSize size) throws IOException, InterruptedException {
        format(target, size.bytes(), List.of());
    }

    /** Also fixes the root directory: mke2fs gives it to root and adds lost+found, which {@code initdb} refuses. */
    private void fill(Path directory, Path target, long bytes, List<String> options)
            throws IOException, InterruptedException {
        HostTool stat = userNamespace.asRoot("stat", "--format=%u %g %a", "--", directory.toString());
        String[] attributes = stat.run().strip().split(" ", 3);
        List<String> populate = new ArrayList<>(options);
        populate.addAll(List.of("-d", directory.toString()));
        format(target, bytes, populate);
        // debugfs exits 0 even if a command fails. The rmdir fails if the source had files in lost+found.
        userNamespace
                .asRoot("debugfs", "-w", "-f", "-", target.toString())
                .run("sif / uid " + attributes[0] + "\nsif / gid " + attributes[1] + "\nsif / mode 0"
                        + Integer.toOctalString(OpenDirectory.DIRECTORY | Integer.parseInt(attributes[2], 8))
                        + "\nrmdir lost+found\n");
    }

    private void format(Path target, long bytes, List<String> options) throws IOException, InterruptedException {
        if (Files.notExists(target)) {
            Files.setAttribute(Files.createFile(target), "unix:mode", MODE);
        }
        List<String> arguments = new ArrayList<>(List.of("-q", "-F", "-t", "ext4", "-b", Long.toString(BLOCK_BYTES)));
        arguments.addAll(List.of("-I", "256", "-m", "0", "-O", "^resize_inode"));
        arguments.addAll(List.of("-E", "nodiscard,lazy_itable_init=1,lazy_journal_init=1"));
        arguments.addAll(options);
        arguments.addAll(List.of(target.toString(), Long.toString(Math.ceilDiv(bytes, BLOCK_BYTES))));
        userNamespace.asRoot("mke2fs", arguments.toArray(String[]::new)).run();
    }

    private Contents measure(Path directory) throws IOException, InterruptedException {
        // Apparent sizes are right for compressed files. They include holes, but the disk is sparse too.
        return new Contents(count("--bytes", directory), count("--inodes", directory));
    }

    private long count(String unit, Path directory) throws IOException, InterruptedException {
        HostTool du = userNamespace.asRoot("du", "--summarize", unit, "--", directory.toString());
        return Long.parseLong(du.run().split("\\s", 2)[0]);
    }
}
