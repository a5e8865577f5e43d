package dev.reeve.host.vm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GuestKernelTest {
    private static final byte[] ELF = ("\177ELF" + "kernel ".repeat(200)).getBytes(UTF_8);

    @TempDir
    Path directory;

    private static byte[] gzip(byte[] bytes) throws IOException {
        ByteArrayOutputStream compressed = new ByteArrayOutputStream();
        try (GZIPOutputStream output = new GZIPOutputStream(compressed)) {
            output.write(bytes);
        }
        return compressed.toByteArray();
    }

    private static byte[] module(String dependencies) {
        return ("\177ELF\0depends=" + dependencies + "\0").getBytes(UTF_8);
    }

    private Path bzImage(byte[] payload, int declaredLength) throws IOException {
        ByteBuffer image = ByteBuffer.allocate(1024 + payload.length).order(ByteOrder.LITTLE_ENDIAN);
        image.put(0x1f1, (byte) 1)
                .put(0x202, "HdrS".getBytes(UTF_8))
                .putInt(0x24c, declaredLength)
                .put(1024, payload);
        return Files.write(directory.resolve("vmlinuz"), image.array());
    }

    @Test
    void modulesAreDecompressedAndLoadedAfterTheirDependencies() throws IOException {
        Files.write(Files.createDirectory(directory.resolve("fs")).resolve("ext4.ko.gz"), gzip(module("jbd2,crc-16")));
        Files.write(directory.resolve("jbd2.ko"), module("crc_16,ext4,built_in"));
        Files.write(directory.resolve("crc-16.ko"), module(""));
        Files.write(directory.resolve("unused.ko"), module(""));

        Map<String, byte[]> loaded = new KernelModules(directory).load(List.of("ext4", "jbd2", "built_in"));

        assertThat(loaded.keySet()).containsExactly("crc_16", "jbd2", "ext4");
        assertThat(loaded.get("ext4")).isEqualTo(module("jbd2,crc-16"));
    }

    @Test
    void aPreparedKernelIsTheElfFileAndTheModulesThatGuestsUse() throws IOException {
        Path modules = Files.createDirectory(directory.resolve("modules"));
        for (String name : List.of("ext4", "tun", "snd")) {
            Files.write(modules.resolve(name + ".ko"), module(""));
        }
        GuestKernel kernel = new GuestKernel(directory.resolve("kernel"));

        GuestKernel.prepare(bzImage(gzip(ELF), gzip(ELF).length), modules, kernel.directory());

        assertThat(kernel.image()).hasBinaryContent(ELF);
        assertThat(kernel.directory().resolve("modules").toFile().list())
                .containsExactlyInAnyOrder("ext4.ko", "tun.ko");
        assertThat(kernel.tunnelModules()).containsOnlyKeys("tun");
    }

    @Test
    void aFileThatIsNotAWholeKernelIsRefused() throws IOException {
        Path target = directory.resolve("vmlinux");
        Path text = Files.writeString(directory.resolve("text"), "x".repeat(2000));

        assertThatThrownBy(() -> KernelImage.extract(text, target)).hasMessageContaining("neither a bzImage");
        assertThatThrownBy(() -> KernelImage.extract(bzImage(gzip(ELF), 100_000), target))
                .hasMessage("the kernel is truncated");
        assertThatThrownBy(() -> KernelImage.extract(bzImage(new byte[64], 64), target))
                .hasMessageContaining("not compressed with");
    }
}
