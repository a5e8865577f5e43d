package dev.reeve.host.image.unpack;

import dev.reeve.base.archive.Compression;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.OpenDirectory;
import dev.reeve.base.value.Sha256;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.util.List;

/** A program that unpacks and inspects an image's files. On failure it prints the cause on stderr and exits with 1. */
public final class LayerUnpacker {
    private LayerUnpacker() {}

    /**
     * {@code unpack DIRECTORY ROOTLESS (FILE DIGEST)...} applies layers, and checks each one's uncompressed digest.
     * {@code locate DIRECTORY PATH} prints the host path of a directory in the image, if it exists.
     */
    public static void main(String[] arguments) {
        Path directory = Path.of(arguments[1]);
        try {
            if (arguments[0].equals("locate")) {
                OpenDirectory.locate(directory, arguments[2])
                        .filter(Files::isDirectory)
                        .ifPresent(System.out::print);
            } else {
                List<String> layers = List.of(arguments).subList(3, arguments.length);
                unpack(directory, Boolean.parseBoolean(arguments[2]), layers);
            }
        } catch (IOException failure) {
            System.err.println(Errno.explain(failure));
            System.exit(1);
        }
    }

    public static void unpack(Path directory, boolean rootless, List<String> filesAndDigests) throws IOException {
        try (RootfsBuilder root = new RootfsBuilder(directory, rootless)) {
            for (int i = 0; i < filesAndDigests.size(); i += 2) {
                try (InputStream packed = new FileInputStream(filesAndDigests.get(i));
                        DigestInputStream layer =
                                new DigestInputStream(Compression.decompress(packed), Sha256.newDigest())) {
                    root.apply(layer);
                    if (!filesAndDigests.get(i + 1).equals("sha256:" + Sha256.finish(layer))) {
                        throw new IOException("it is not the one that the image's configuration names");
                    }
                } catch (IOException failure) {
                    throw new IOException("layer " + (i / 2 + 1) + ": " + Errno.explain(failure), failure);
                }
            }
            root.finish();
        }
        Directories.syncFileSystem(directory);
    }
}
