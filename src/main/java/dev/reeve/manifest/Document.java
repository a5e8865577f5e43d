package dev.reeve.manifest;

import dev.reeve.manifest.text.Node;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlReader;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** A YAML file of Reeve's own that is no manifest. */
final class Document {
    private Document() {}

    /** Reads its first document, if it has one. Throws {@link InvalidManifestException}. */
    static <T> Optional<T> read(String name, byte[] bytes, Function<Fields, T> reader) {
        Problems problems = new Problems();
        List<Node> documents = SourceFile.decode(name, bytes, problems)
                .flatMap(source -> YamlReader.read(source, problems))
                .orElse(List.of());

        Optional<T> value = documents.stream()
                .findFirst()
                .map(document -> reader.apply(new Field("", document, problems).fields()));
        if (problems.hasErrors()) {
            throw new InvalidManifestException(problems);
        }
        return value;
    }
}
