package dev.reeve.manifest.importing;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A {@code supervisord.conf} and the files that it includes. In each value, {@code %(here)s} is its own file's directory. */
final class SupervisordFiles {
    private final ManifestDraft draft;
    private final Path file;
    private final IniFile ini;
    private final Map<SourceFile, Path> directories = new HashMap<>();

    SupervisordFiles(ManifestDraft draft, Path file, IniFile ini) {
        this.draft = draft;
        this.file = file;
        this.ini = ini;
    }

    void read(SourceFile source, SupervisordExpansion names) {
        add(source, file);
        ini.own("include").ifPresent(section -> include(keys("include", section, names)));
    }

    private void add(SourceFile source, Path path) {
        directories.put(source, requireNonNull(path.getParent()));
        ini.read(source);
    }

    SourceSection keys(String name, YamlNode.Mapping section, SupervisordExpansion names) {
        Map<String, String> variables = draft.context().environment();
        return SourceSection.of("[" + name + "]", section, draft, expansion(name, names), variables);
    }

    SourceSection.Expansion expansion(String section, SupervisordExpansion names) {
        return (key, value) -> {
            if (value.text().contains("%(host_node_name)")) {
                draft.changed(value.position(), "[" + section + "] " + key, "This machine's name is written out.");
            }
            if (value.text().contains("%(here)")
                    && List.of("command", "environment").contains(key)) {
                draft.changed(value.position(), "[" + section + "] " + key, "%(here)s is written out as a full path.");
            }
            Path here = requireNonNull(directories.get(value.position().file()));
            return names.with("here", InterpolatedText.literal(here.toString())).expand(value.text());
        };
    }

    private void include(SourceSection include) {
        if (!include.has("files")) {
            include.error("files", "This is missing. Name the files to include.");
        }
        Optional<List<String>> patterns =
                include.value("files", text -> List.of(text.strip().split("\\s+", -1)));
        for (String pattern : patterns.orElse(List.of())) {
            try {
                List<Path> found = Glob.files(file.resolveSibling(pattern), draft.context());
                if (found.isEmpty()) {
                    include.leftOut("files", "No file matches " + Values.quote(pattern) + ".");
                }
                found.forEach(
                        path -> draft.read(path, include.position("files")).ifPresent(source -> add(source, path)));
            } catch (IOException unreadable) {
                include.error("files", "Cannot search for " + pattern + ": " + unreadable.getMessage() + ".");
            }
        }
        include.reportUnread();
        String including = include.position("files").file().name();
        YamlNode last = ini.own("include").orElseThrow().get("files");
        if (last != null && !last.position().file().name().equals(including)) {
            draft.leftOut(
                    last.position(), "[include] files", "As for supervisord, an included file includes no others.");
        }
    }
}
