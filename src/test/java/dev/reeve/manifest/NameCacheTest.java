package dev.reeve.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.manifest.text.Node;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import java.util.List;
import org.junit.jupiter.api.Test;

class NameCacheTest {
    private final NameCache cache = new NameCache();

    private List<Node> read(String name, int kilobytes) {
        Problems problems = new Problems();
        String text = "name: " + name + "\n" + ("#".repeat(999) + "\n").repeat(kilobytes);
        SourceFile file =
                SourceFile.decode("reeve.yaml", text.getBytes(UTF_8), problems).orElseThrow();
        return cache.read(file, problems).orElseThrow();
    }

    @Test
    void aLargeManifestIsParsedOnceUntilOthersTakeItsRoom() {
        List<Node> first = read("shop", 3000);
        assertThat(read("shop", 3000)).isSameAs(first);

        List<Node> other = read("blog", 2000);

        assertThat(read("blog", 2000)).isSameAs(other);
        assertThat(read("shop", 3000)).isNotSameAs(first);
    }

    @Test
    void oneThatIsTooLargeIsNotKeptAndDisplacesNone() {
        List<Node> small = read("shop", 1);
        List<Node> huge = read("blog", 5000);

        assertThat(read("blog", 5000)).isNotSameAs(huge);
        assertThat(read("shop", 1)).isSameAs(small);
    }
}
