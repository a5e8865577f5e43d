package dev.reeve.host.install;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.archive.Compression;
import dev.reeve.base.archive.TarReader;
import dev.reeve.base.value.Values;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Optional;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipArchiveInputStream;
import org.apache.commons.compress.archivers.zip.ZipFile;

/** Unpacks a zip, a tar or a single program, compressed or not. The format is detected from the first bytes. */
final class ArchiveReader {
    private static final int HEAD_BYTES = 512;
    private static final int MAX_LINK_BYTES = 4096;

    private ArchiveReader() {}

    /** {@code bareName} is the file name to use if the download is a single program. */
    static void unpack(Path download, String bareName, ArchiveExtractor target) throws IOException {
        try (InputStream raw = new BufferedInputStream(Files.newInputStream(download))) {
            byte[] head = peek(raw);
            if (ZipArchiveInputStream.matches(head, head.length)) {
                unzip(download, target);
                return;
            }
            try (InputStream plain = Compression.decompress(raw)) {
                head = peek(plain);
                if (TarArchiveInputStream.matches(head, head.length)) {
                    untar(plain, target);
                } else if (new String(head, ISO_8859_1).matches("(?s)(\u007fELF|#!).*")) {
                    target.file(bareName, true, plain);
                } else {
                    throw new IOException("it is neither a zip, nor a POSIX or GNU tar, nor a program");
                }
            }
        } catch (InvalidPathException unusable) {
            throw new IOException("it has an entry with an invalid file name", unusable);
        } catch (UnsatisfiedLinkError | NoClassDefFoundError missing) {
            throw Compression.zstdUnavailable(missing); // a zip entry can use zstd
        }
    }

    private static byte[] peek(InputStream input) throws IOException {
        input.mark(HEAD_BYTES);
        byte[] head = input.readNBytes(HEAD_BYTES);
        input.reset();
        return head;
    }

    /** Uses {@link TarReader}, because Commons Compress fails on some sparse files. */
    private static void untar(InputStream plain, ArchiveExtractor target) throws IOException {
        TarReader tar = new TarReader(plain);
        for (Optional<TarReader.Entry> next = tar.next(); next.isPresent(); next = tar.next()) {
            TarReader.Entry entry = next.get();
            String name = decode(entry.name());
            switch (entry.type()) {
                case '0' -> target.file(name, isExecutable(entry.mode()), tar.expanded());
                case '1' -> target.hardLink(name, decode(entry.link()));
                case '2' -> target.symbolicLink(name, decode(entry.link()));
                case '5' -> target.directory(name);
                case '3', '4', '6' ->
                    throw new IOException("its entry " + Values.quote(name) + " is a device or a pipe");
                default -> throw new IOException("its entry " + Values.quote(name) + " is of an unknown type");
            }
        }
    }

    private static String decode(String bytes) {
        return new String(bytes.getBytes(ISO_8859_1), UTF_8);
    }

    private static void unzip(Path download, ArchiveExtractor target) throws IOException {
        try (ZipFile zip = ZipFile.builder().setPath(download).get()) {
            for (ZipArchiveEntry entry : Collections.list(zip.getEntriesInPhysicalOrder())) {
                try (InputStream content = zip.getInputStream(entry)) {
                    if (entry.isUnixSymlink()) {
                        target.symbolicLink(entry.getName(), new String(content.readNBytes(MAX_LINK_BYTES), UTF_8));
                    } else if (entry.isDirectory()) {
                        target.directory(entry.getName());
                    } else {
                        target.file(entry.getName(), isExecutable(entry.getUnixMode()), content);
                    }
                }
            }
        }
    }

    private static boolean isExecutable(int mode) {
        return (mode & 0111) != 0;
    }
}
