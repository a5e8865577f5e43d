package dev.reeve.tools;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Copies the licences and notices out of jars, one directory for each jar. Arguments: {@code TARGET JAR...}. */
public final class JarLicences {
    private JarLicences() {}

    public static void main(String[] arguments) throws IOException {
        for (String jar : List.of(arguments).subList(1, arguments.length)) {
            Path directory =
                    Path.of(arguments[0], Path.of(jar).getFileName().toString().replaceFirst("\\.jar$", ""));
            try (ZipFile entries = new ZipFile(jar)) {
                for (ZipEntry entry :
                        entries.stream().filter(JarLicences::isLicence).toList()) {
                    Path file = directory.resolve(
                            entry.getName().replace("META-INF/", "").replace('/', '_'));
                    Files.createDirectories(requireNonNull(file.getParent()));
                    try (InputStream text = entries.getInputStream(entry)) {
                        Files.copy(text, file);
                    }
                }
            }
        }
    }

    private static boolean isLicence(ZipEntry entry) {
        return entry.getName().matches("(.*/)?[^/]*(LICENSE|NOTICE|COPYING)[^/]*(?<!\\.class)");
    }
}
