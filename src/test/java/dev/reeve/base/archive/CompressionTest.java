package dev.reeve.base.archive;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import org.apache.commons.compress.compressors.CompressorStreamFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CompressionTest {
    @ParameterizedTest
    @ValueSource(strings = {"gz", "bzip2", "xz", "zstd"})
    void concatenatedStreamsAreReadToTheEnd(String format) throws IOException {
        ByteArrayOutputStream compressed = new ByteArrayOutputStream();
        for (String part : List.of("first ", "second")) {
            try (OutputStream output = new CompressorStreamFactory().createCompressorOutputStream(format, compressed)) {
                output.write(part.getBytes(UTF_8));
            }
        }

        assertThat(Compression.decompress(new ByteArrayInputStream(compressed.toByteArray())))
                .hasContent("first second");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "a", "BZh9 is a file name"})
    void uncompressedDataPassesThrough(String text) throws IOException {
        assertThat(Compression.decompress(new ByteArrayInputStream(text.getBytes(UTF_8))))
                .hasContent(text);
    }
}
