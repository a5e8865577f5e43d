package dev.reeve.tools;

import dev.reeve.base.linux.Directories;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.JarFile;

/**
 * Removes the signatures from jars, in place. Otherwise their digests go into the start-up cache, and so into every
 * agent's memory. Only a JCE provider needs a signature, and Reeve uses none of these jars as one.
 */
public final class JarUnsigning {
    private JarUnsigning() {}

    public static void main(String[] jars) throws IOException {
        for (String jar : jars) {
            try (FileSystem entries = FileSystems.newFileSystem(Path.of(jar))) {
                Path manifest = entries.getPath(JarFile.MANIFEST_NAME);
                Files.writeString(manifest, Files.readString(manifest).split("\r?\n\r?\n", 2)[0] + "\r\n\r\n");
                for (Path file : Directories.list(entries.getPath("META-INF"))) {
                    if (file.toString().matches(".*\\.(SF|DSA|RSA|EC)")) {
                        Files.delete(file);
                    }
                }
            }
        }
    }
}
