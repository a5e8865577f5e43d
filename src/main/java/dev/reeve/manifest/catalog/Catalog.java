package dev.reeve.manifest.catalog;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.ManifestHost;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlNode;
import dev.reeve.manifest.text.YamlReader;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The service definitions that {@code use} can name. The user's entries override the built-in ones. */
public final class Catalog {
    private static final List<String> BUILT_IN = List.of("adguard-home", "sing-box", "tor", "xray");
    private static final Pattern FILE_NAME = Pattern.compile("([a-z0-9][a-z0-9._-]*)\\.ya?ml");

    /** An entry, with the defaults of the keys that {@code config} accepts. {@code file} is null if it is built in. */
    public record Listing(
            String name,
            String description,
            @Nullable String file,
            List<String> ports,
            @Nullable String memory,
            @Nullable String logFormat,
            Map<String, @Nullable Object> settings) {}

    private final ManifestHost host;
    private final Problems problems;
    private final Map<String, Optional<CatalogEntry>> parsed = new HashMap<>();
    private @Nullable Map<String, Path> userEntries;

    public Catalog(ManifestHost host) {
        this(host, new Problems());
    }

    public Catalog(ManifestHost host, Problems problems) {
        this.host = host;
        this.problems = problems;
    }

    public SortedSet<String> names() {
        SortedSet<String> names = new TreeSet<>(BUILT_IN);
        names.addAll(userEntries().keySet());
        return names;
    }

    /** Throws {@link InvalidManifestException} if the entry is invalid. */
    public Listing describe(String name) {
        Optional<Listing> listing = entry(name)
                .map(entry -> entry.describe(Objects.toString(userEntries().get(Values.normalize(name)), null)));
        if (problems.hasErrors()) {
            throw new InvalidManifestException(problems);
        }
        return listing.orElseThrow();
    }

    /** The entry's file. Throws {@link InvalidValueException}, as {@link #entry} does. */
    public byte[] source(String text) {
        String name = Values.normalize(text);
        if (!names().contains(name)) {
            String hint = Spelling.hint(name, names());
            throw new InvalidValueException("The catalogue has no " + Values.quote(text) + "."
                    + (hint.isEmpty() ? " `reeve catalog` lists its entries." : hint));
        }
        Path file = userEntries().get(name);
        try (InputStream builtIn = Catalog.class.getResourceAsStream("/dev/reeve/manifest/catalog/" + name + ".yaml")) {
            return file != null
                    ? host.read(file, SourceFile.MAX_BYTES + 1)
                    : requireNonNull(builtIn).readAllBytes();
        } catch (IOException unreadable) {
            throw new InvalidValueException("Cannot read " + file + ": " + unreadable.getMessage() + ".");
        }
    }

    /** Empty if the entry is invalid. */
    public Optional<CatalogEntry> entry(String text) {
        return parsed.computeIfAbsent(Values.normalize(text), name -> {
            String label = Objects.toString(userEntries().get(name), "catalogue entry " + name);
            return SourceFile.decode(label, source(name), problems)
                    .flatMap(source -> YamlReader.read(source, problems))
                    .flatMap(documents -> {
                        if (documents.size() == 1 && documents.getFirst() instanceof YamlNode.Mapping entry) {
                            return Optional.of(new CatalogEntry(name, entry, problems));
                        }
                        problems.error(label + " must be one mapping, with the definition under 'service:'.");
                        return Optional.empty();
                    });
        });
    }

    private Map<String, Path> userEntries() {
        if (userEntries == null) {
            userEntries = new HashMap<>();
            for (Path file : host.catalogFiles()) {
                Matcher name =
                        FILE_NAME.matcher(Values.normalize(file.getFileName().toString()));
                if (name.matches()) {
                    userEntries.putIfAbsent(name.group(1), file);
                }
            }
        }
        return userEntries;
    }
}
