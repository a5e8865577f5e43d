package dev.reeve.manifest;

import dev.reeve.manifest.text.Node;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlReader;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;

/** The {@code name:} of a few manifests, by their whole text. Most commands read a manifest for nothing else. */
public final class NameCache {
    private static final int MAX_FILES = 4;

    /** Of all texts together, since each stays in memory. */
    private static final int MAX_LENGTH = 4 << 20;

    private final SequencedMap<String, List<Node>> known = new LinkedHashMap<>();

    /** The file's documents, with no other key. */
    Optional<List<Node>> read(SourceFile file, Problems problems) {
        String key = file.name() + "\0" + file.text();
        Optional<List<Node>> documents = recall(key)
                .or(() -> YamlReader.read(file, problems)
                        .map(all -> all.stream().map(NameCache::onlyName).toList()));
        if (documents.isPresent() && key.length() <= MAX_LENGTH) {
            remember(key, documents.get());
        }
        return documents;
    }

    private synchronized Optional<List<Node>> recall(String key) {
        return Optional.ofNullable(known.get(key));
    }

    private synchronized void remember(String key, List<Node> documents) {
        known.putLast(key, documents);
        while (known.size() > MAX_FILES
                || known.keySet().stream().mapToInt(String::length).sum() > MAX_LENGTH) {
            known.pollFirstEntry();
        }
    }

    private static Node onlyName(Node document) {
        if (!(document instanceof Node.Mapping mapping)) {
            return document;
        }
        Node.Entry name = mapping.entries().get("name");
        return new Node.Mapping(name == null ? Map.of() : Map.of("name", name), mapping.position());
    }
}
