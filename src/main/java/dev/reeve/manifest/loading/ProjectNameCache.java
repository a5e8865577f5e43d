package dev.reeve.manifest.loading;

import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlNode;
import dev.reeve.manifest.text.YamlReader;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;

/** Caches the {@code name:} of a few manifests, keyed by their text. Most commands read a manifest for nothing else. */
public final class ProjectNameCache {
    private static final int MAX_FILES = 4;

    /** The limit for all texts together, since each stays in memory. */
    private static final int MAX_LENGTH = 4 << 20;

    private final SequencedMap<String, List<YamlNode>> known = new LinkedHashMap<>();

    /** Returns the file's documents, with only their {@code name} key. */
    Optional<List<YamlNode>> read(SourceFile file, Problems problems) {
        String key = file.name() + "\0" + file.text();
        Optional<List<YamlNode>> documents = cached(key)
                .or(() -> YamlReader.read(file, problems)
                        .map(all -> all.stream().map(ProjectNameCache::onlyName).toList()));
        if (documents.isPresent() && key.length() <= MAX_LENGTH) {
            store(key, documents.get());
        }
        return documents;
    }

    private synchronized Optional<List<YamlNode>> cached(String key) {
        return Optional.ofNullable(known.get(key));
    }

    private synchronized void store(String key, List<YamlNode> documents) {
        known.putLast(key, documents);
        while (known.size() > MAX_FILES
                || known.keySet().stream().mapToInt(String::length).sum() > MAX_LENGTH) {
            known.pollFirstEntry();
        }
    }

    private static YamlNode onlyName(YamlNode document) {
        if (!(document instanceof YamlNode.Mapping mapping)) {
            return document;
        }
        YamlNode.Entry name = mapping.entries().get("name");
        return new YamlNode.Mapping(name == null ? Map.of() : Map.of("name", name), mapping.position());
    }
}
