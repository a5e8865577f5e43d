package dev.reeve.host.volume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.error.RefusedException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CopySourceTest {
    @TempDir
    Path directory;

    private Path data;

    @BeforeEach
    void createData() throws IOException {
        data = Files.createDirectory(directory.resolve("data"));
    }

    @Test
    void aReadSucceedsWhileFilesInsideTheDataChange() throws Exception {
        try (CopySource source = new CopySource("rows", data)) {
            String result = source.read(() -> Files.readString(Files.writeString(data.resolve("file"), "new")));

            assertThat(result).isEqualTo("new");
        }
    }

    @Test
    void aReadFailsIfTheDataWasReplaced() throws Exception {
        try (CopySource source = new CopySource("rows", data)) {
            assertThatThrownBy(() -> source.read(() -> {
                        Files.delete(data);
                        return Files.createDirectory(data);
                    }))
                    .isInstanceOf(RefusedException.class)
                    .hasMessageContaining("rows was replaced");
        }
    }

    @Test
    void aRemovalIsReportedInsteadOfTheFailureThatItCaused() throws Exception {
        try (CopySource source = new CopySource("rows", data)) {
            assertThatThrownBy(() -> source.read(() -> {
                        Files.move(data, directory.resolve("removed"));
                        return Files.size(data);
                    }))
                    .isInstanceOf(RefusedException.class)
                    .hasMessageContaining("rows was removed");
        }
    }

    @Test
    void otherFailuresAreThrownUnchanged() throws Exception {
        IOException failure = new IOException("disk error");
        try (CopySource source = new CopySource("rows", data)) {
            assertThatThrownBy(() -> source.read(() -> {
                        throw failure;
                    }))
                    .isSameAs(failure);
        }
    }

    @Test
    void aThinVolumeIsIdentifiedByTheTargetOfItsLink() throws Exception {
        Path link = Files.createSymbolicLink(directory.resolve("thin"), Path.of("first"));
        try (CopySource source = new CopySource("rows", link)) {
            Files.delete(link);
            Files.createSymbolicLink(link, Path.of("first"));
            source.requireInPlace();

            Files.delete(link);
            Files.createSymbolicLink(link, Path.of("second"));
            assertThatThrownBy(source::requireInPlace).hasMessageContaining("rows was replaced");
        }
    }
}
