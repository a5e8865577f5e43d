package dev.reeve.manifest;

import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import dev.reeve.manifest.text.YamlNode;
import dev.reeve.manifest.text.YamlReader;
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
}
