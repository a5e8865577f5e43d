package dev.reeve.host.volume;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.disk.Ext4;
import dev.reeve.host.disk.ThinPool;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.vm.MicrovmHost;
import java.io.ByteArrayOutputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.Pipe;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Handles the storage formats of volumes and snapshots. Containers use a directory. MicroVMs use a disk, which is an
 * ext4 file or a link to an LVM thin volume.
 */
record VolumeBackend(UserNamespace userNamespace, MicrovmHost microvmHost) {
    private static final List<String> TAR_OPTIONS =
            List.of("--numeric-owner", "--xattrs", "--xattrs-include=*", "--file=-");

    static boolean isDisk(Path data) {
        return Files.isSymbolicLink(data) || Files.isRegularFile(data);
    }

    static String nameOf(Path data) {
        return Files.isSymbolicLink(data) ? "thin" : isDisk(data) ? "ext4" : "folder";
    }

    /** Copies data without changing its format. A directory keeps its owner, mode and time. */
    void copy(Path source, Path target) throws IOException, InterruptedException {
        if (ThinPool.isThinVolume(source)) {
            new ThinPool(userNamespace).snapshot(source, target);
        } else {
            userNamespace
                    .asRoot("cp", "-aT", "--reflink=auto", "--", source.toString(), target.toString())
                    .run();
        }
    }

    /** Converts a directory to a disk. A null {@code size} selects the default. */
    void toDisk(Path directory, Path target, @Nullable ByteSize size) throws IOException, InterruptedException {
        Ext4 ext4 = new Ext4(userNamespace);
        ByteSize wanted = requireNonNullElse(size, microvmHost.settings().volumeSize());
        ByteSize enough = ext4.sizeFor(directory, wanted);
        String pool = microvmHost.settings().thinPool();
        Path device = pool == null ? target : new ThinPool(userNamespace).create(pool, enough, target);
        ext4.createFromDirectory(directory, device, enough);
    }

    /** Returns the path to give a VMM. Grows the disk to {@code size}, if given, and never shrinks it. */
    Path open(Path disk, @Nullable ByteSize size) throws IOException, InterruptedException {
        ByteSize least = requireNonNullElse(size, new ByteSize(0));
        if (ThinPool.isThinVolume(disk)) {
            return new ThinPool(userNamespace).open(disk, least);
        }
        if (Files.size(disk) < least.bytes()) {
            try (RandomAccessFile file = new RandomAccessFile(disk.toFile(), "rw")) {
                file.setLength(least.bytes());
            }
        }
        return disk;
    }

    /** Writes the files as a tar archive. A disk must not be in use. */
    void pack(Path data, OutputStream tar) throws IOException, InterruptedException {
        ByteArrayOutputStream stderr = new ByteArrayOutputStream();
        if (isDisk(data)) {
            Path disk = open(data, null);
            try (FileChannel file = FileChannel.open(disk)) {
                microvmHost.pack(disk, bounded(tar, 2 * file.size()));
            }
        } else if (tar("--create", "--sparse", "--directory=" + data, ".")
                        .run(InputStream.nullInputStream(), tar, stderr)
                > 1) {
            // tar exits with 1 if a file changed while it was read, which is not an error here.
            throw new IOException(stderr.toString(UTF_8).lines().findFirst().orElse("tar failed"));
        }
    }

    /** Limits the output, because a file system crafted by a guest can expand to any size. */
    private static OutputStream bounded(OutputStream tar, long limit) {
        return new FilterOutputStream(tar) {
            private long count;

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                count += length;
                if (count > limit) {
                    throw new IOException(
                            "its files add up to more than twice the size of its disk, which must be damaged");
                }
                out.write(bytes, offset, length);
            }
        };
    }

    /** Extracts an archive into a new directory. Fails if the archive is incomplete. */
    void unpack(InputStream tar, Path target) throws IOException, InterruptedException {
        Files.setAttribute(Files.createDirectory(target), "unix:mode", 0755);
        CheckedTar input = new CheckedTar(tar);
        try {
            tar("--extract", "--preserve-permissions", "--ignore-zeros", "--directory=" + target)
                    .run(input, OutputStream.nullOutputStream());
        } catch (IOException failure) {
            input.throwIfFailed();
            throw failure;
        }
        input.requireComplete();
    }

    void toDirectory(Path disk, Path target) throws IOException, InterruptedException {
        Pipe pipe = Pipe.open();
        try (InputStream reader = Channels.newInputStream(pipe.source());
                OutputStream writer = Channels.newOutputStream(pipe.sink())) {
            BackgroundTasks.runConcurrently(
                    () -> {
                        try (InputStream _ = reader) {
                            unpack(reader, target);
                        }
                    },
                    () -> {
                        try {
                            pack(disk, writer);
                        } catch (IOException failure) {
                            if (pipe.source().isOpen()) {
                                throw failure; // otherwise the reader failed first, and reports the cause
                            }
                        }
                        pipe.sink().close();
                    });
        }
    }

    /** Removes a temporary directory and its thin volumes. Checks only paths that a service cannot write to. */
    void discard(Path temporary) throws IOException, InterruptedException {
        Path volume = temporary.resolve("volume");
        List<Path> candidates = new ArrayList<>(List.of(temporary.resolve("data"), volume.resolve("data")));
        candidates.addAll(Directories.list(volume.resolve("snapshots")));
        for (Path data : candidates) {
            if (ThinPool.isThinVolume(data)) {
                new ThinPool(userNamespace).remove(data);
            }
        }
        userNamespace.remove(temporary);
    }

    private HostTool tar(String... arguments) throws IOException {
        return userNamespace.asRoot(
                "tar", Stream.concat(TAR_OPTIONS.stream(), Stream.of(arguments)).toArray(String[]::new));
    }
}
