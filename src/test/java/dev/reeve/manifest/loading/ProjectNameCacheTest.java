package dev.reeve.manifest.loading;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlNode;
import java.util.List;
import org.junit.jupiter.api.Test;

class ProjectNameCacheTest {
    private final ProjectNameCache cache = new ProjectNameCache();

    private List<YamlNode> read(String name, int kilobytes) {
        Problems problems = new Problems();
        String text = "name: " + name + "\n" + ("#".repeat(999) + "\n").repeat(kilobytes);
        SourceFile file =
                SourceFile.decode("reeve.yaml", text.getBytes(UTF_8), problems).orElseThrow();
        return cache.read(file, problems).orElseThrow();
    }

    @Test
    void aLargeManifestIsParsedOnceUntilItIsEvicted() {
        List<YamlNode> first = read("shop", 3000);
        assertThat(read("shop", 3000)).isSameAs(first);

        List<YamlNode> other = read("blog", 2000);

        assertThat(read("blog", 2000)).isSameAs(other);
        assertThat(read("shop", 3000)).isNotSameAs(first);
    }

    @Test
    void anOversizedManifestIsNotCachedAndEvictsNothing() {
        List<YamlNode> small = read("shop", 1);
        List<YamlNode> huge = read("blog", 5000);

        assertThat(read("blog", 5000)).isNotSameAs(huge);
        assertThat(read("shop", 1)).isSameAs(small);
    }
}
