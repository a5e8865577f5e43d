package dev.reeve.host.volume;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TarScannerTest {
    @TempDir
    static Path directory;

    @BeforeAll
    static void makeFiles() throws IOException {
        shell("""
                mkdir short; head -c 2048 /dev/zero >short/zeros; echo text >short/file; ln short/file short/twin
                ln -s file short/link; tar -cf short/inner.tar short/file; echo x >$(printf %0120d 0)
                for n in $(seq 30); do truncate -s ${n}M sparse; echo $n >>sparse; done""");
    }

    private static byte[] shell(String script) throws IOException {
        Process shell = new ProcessBuilder("bash", "-ec", script)
                .directory(directory.toFile())
                .start();
        byte[] output = shell.getInputStream().readAllBytes();
        assertThat(shell.onExit().join().exitValue())
                .as(new String(shell.getErrorStream().readAllBytes(), UTF_8))
                .isZero();
        return output;
    }

    private static boolean isAccepted(byte[] archive) {
        try (CheckedTar tar = new CheckedTar(new ByteArrayInputStream(archive))) {
            tar.transferTo(OutputStream.nullOutputStream());
            tar.requireComplete();
            return true;
        } catch (IOException refused) {
            return false;
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "tar -c --sparse .",
                "tar -c --sparse --xattrs .",
                "tar -c --format=oldgnu --sparse --label=name .",
                "tar -c --format=ustar -b 1 short",
                "tar -c --format=v7 -b 126 short",
                "tar -c -b 2048 short",
                "tar -c short; tar -c short",
                "tar -c --no-recursion ."
            })
    void ordinaryArchivesAreAccepted(String command) throws IOException {
        assertThat(isAccepted(shell(command))).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"tar -c -b 1 --sparse .", "tar -c -b 1 --sparse --xattrs ."})
    void everyTruncatedArchiveIsRefused(String command) throws IOException {
        byte[] whole = shell(command);
        for (int length = 0; length < whole.length; length += 256) {
            assertThat(isAccepted(Arrays.copyOf(whole, length)))
                    .as("the first %d bytes", length)
                    .isFalse();
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "head -c 10240 /dev/zero",
                "head -c 1024 /dev/zero; tar -c short",
                "tar -c short | head -c 512; head -c 1023488 /dev/zero",
                "tar -c short; echo more",
                "seq 10000"
            })
    void otherFilesAreRefused(String command) throws IOException {
        assertThat(isAccepted(shell(command))).isFalse();
    }

    @Test
    void aBackupIsAcceptedOnlyOnceItIsCompleted() throws IOException {
        byte[] tar = shell("tar -c --sparse --xattrs .");
        for (int chunkSize : new int[] {1, 511, 512, 700, 32 << 10}) {
            ByteArrayOutputStream written = new ByteArrayOutputStream();
            BackupArchive archive = new BackupArchive("shop_data", written);
            for (int at = 0; at < tar.length; at += chunkSize) {
                archive.write(tar, at, Math.min(chunkSize, tar.length - at));
            }
            byte[] unfinished = written.toByteArray();
            assertThat(isAccepted(unfinished)).isFalse();
            assertThat(Arrays.copyOfRange(unfinished, 1024, unfinished.length))
                    .isEqualTo(Arrays.copyOf(tar, unfinished.length - 1024));

            archive.complete();

            assertThat(isAccepted(written.toByteArray())).isTrue();
        }
    }
}
