package dev.reeve.manifest;

import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import dev.reeve.manifest.text.YamlNode;
import dev.reeve.manifest.text.YamlReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Reads a single YAML file, without variables, includes or merging. */
public final class YamlDocument {
    private YamlDocument() {}

    /** Reads the first document, if it has one. Throws {@link InvalidManifestException}. */
    public static <T> Optional<T> read(String name, byte[] bytes, Function<YamlFields, T> reader) {
        Problems problems = new Problems();
        List<YamlNode> documents = SourceFile.decode(name, bytes, problems)
                .flatMap(source -> YamlReader.read(source, problems))
                .orElse(List.of());

        Optional<T> value = documents.stream()
                .findFirst()
                .map(document -> reader.apply(new YamlField("", document, problems).fields()));
        if (problems.hasErrors()) {
            throw new InvalidManifestException(problems);
        }
        return value;
    }

    /** Reads a file of settings, in which every key has a default. The file need not exist. */
    public static <T> T readSettings(Path file, ManifestHost host, Function<YamlFields, T> reader) throws IOException {
        Optional<T> written = host.exists(file)
                ? read(file.toString(), host.read(file, SourceFile.MAX_BYTES + 1), reader)
                : Optional.empty();
        return written.orElseGet(() -> reader.apply(YamlFields.empty()));
    }
}
