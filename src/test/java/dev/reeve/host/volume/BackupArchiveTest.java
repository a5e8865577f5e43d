package dev.reeve.host.volume;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BackupArchiveTest {
    private static final byte[] ROWS = "row\n".repeat(500).getBytes(UTF_8);

    @TempDir
    Path directory;

    private final ByteArrayOutputStream output = new ByteArrayOutputStream();
    private final BackupArchive archive = new BackupArchive("shop_data", output);

    private static byte[] tar() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (TarArchiveOutputStream tar = new TarArchiveOutputStream(bytes)) {
            TarArchiveEntry entry = new TarArchiveEntry("rows");
            entry.setSize(ROWS.length);
            tar.putArchiveEntry(entry);
            tar.write(ROWS);
            tar.closeArchiveEntry();
        }
        return bytes.toByteArray();
    }

    private TarArchiveInputStream readBackup() {
        return new TarArchiveInputStream(new ByteArrayInputStream(output.toByteArray()));
    }

    @Test
    void anotherTarReaderSeesOnlyTheVolumesFiles() throws IOException {
        archive.write(tar());
        archive.complete();

        try (TarArchiveInputStream backup = readBackup()) {
            assertThat(backup.getNextEntry().getName()).isEqualTo("rows");
            assertThat(backup.readAllBytes()).isEqualTo(ROWS);
            assertThat(backup.getNextEntry()).isNull();
        }
    }

    @Test
    void aBackupIsRecognisedOnlyForItsVolumeEvenIfCompressed() throws IOException {
        archive.write(tar());
        archive.complete();
        Path plain = Files.write(directory.resolve("backup.tar"), output.toByteArray());
        Path compressed = directory.resolve("backup.tar.gz");
        try (OutputStream gzip = new GZIPOutputStream(Files.newOutputStream(compressed))) {
            output.writeTo(gzip);
        }

        assertThat(BackupArchive.isOf("shop_data", plain)).isTrue();
        assertThat(BackupArchive.isOf("shop_data", compressed)).isTrue();
        assertThat(BackupArchive.isOf("blog_data", plain)).isFalse();
        assertThat(BackupArchive.isOf("shop_data", Files.write(directory.resolve("other.tar"), tar())))
                .isFalse();
        assertThat(BackupArchive.isOf("shop_data", directory.resolve("missing")))
                .isFalse();
    }

    @Test
    void aTruncatedStreamCannotBeCompleted() throws IOException {
        archive.write(tar(), 0, 1024);

        assertThatThrownBy(archive::complete).isInstanceOf(IOException.class).hasMessageContaining("cut short");
    }

    @Test
    void anotherTarReaderRejectsAFailedBackup() throws IOException {
        archive.write(tar());
        archive.markFailed();

        try (TarArchiveInputStream backup = readBackup()) {
            assertThat(backup.getNextEntry().getName()).isEqualTo("rows");
            assertThatThrownBy(backup::getNextEntry).isInstanceOf(IOException.class);
        }
    }

    @Test
    void aBackupThatFailsBeforeAnyDataWritesNothing() {
        archive.markFailed();

        assertThat(output.toByteArray()).isEmpty();
    }
}
