package dev.reeve.manifest;

import dev.reeve.manifest.spec.ByteSize;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlReader;
import java.io.IOException;
import java.nio.file.Path;

/**
 * The agent's own settings, from {@code agent.yaml}.
 *
 * @param memoryReserve kept for the host, and never given to services' limits
 * @param memoryOverhead counted on top of each instance's limit
 */
public record Settings(ByteSize memoryReserve, ByteSize memoryOverhead) {
    private static final Settings DEFAULT = new Settings(ByteSize.parse("256m"), ByteSize.parse("1m"));

    /** The defaults if there is no such file. Throws {@link InvalidManifestException}. */
    public static Settings read(Path file, Host host) throws IOException {
        if (!host.exists(file)) {
            return DEFAULT;
        }
        Problems problems = new Problems();
        Settings settings = SourceFile.decode(file.toString(), host.read(file, SourceFile.MAX_BYTES + 1), problems)
                .flatMap(source -> YamlReader.read(source, problems))
                .flatMap(documents -> documents.stream().findFirst())
                .map(document -> of(new Field("", document, problems).fields()))
                .orElse(DEFAULT);
        if (problems.hasErrors()) {
            throw new InvalidManifestException(problems);
        }
        return settings;
    }

    private static Settings of(Fields top) {
        Fields memory = top.fields("memory");
        Settings settings = new Settings(
                memory.get("reserve", text -> ByteSize.parse(text, "0", "1024t"))
                        .orElse(DEFAULT.memoryReserve),
                memory.get("overhead", text -> ByteSize.parse(text, "0", "1g")).orElse(DEFAULT.memoryOverhead));
        memory.rejectUnknown();
        top.rejectUnknown();
        return settings;
    }
}
