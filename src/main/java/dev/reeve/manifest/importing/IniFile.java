package dev.reeve.manifest.importing;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlNode;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses INI files as supervisord does. A later section adds to an earlier one with the same name. */
final class IniFile {
    static final String DEFAULTS = "DEFAULT";

    private static final Pattern COMMENT = Pattern.compile("(?U)(?:^|(?<=\\s))[;#]");
    private static final Pattern MARGINS = Pattern.compile("(?U)^\\s++|(?<=\\S)\\s++$");
    private static final Pattern INDENT = Pattern.compile("(?U)\\S");
    private static final Pattern HEADER = Pattern.compile("\\[(.+)]");
    private static final Pattern OPTION = Pattern.compile("(?s)([^=:]++)[=:](.*)");

    private final Map<String, YamlNode.Mapping> sections = new LinkedHashMap<>();
    private final Problems problems;

    IniFile(Problems problems) {
        this.problems = problems;
    }

    Set<String> names() {
        return sections.keySet();
    }

    /** Returns a section, with missing keys filled in from {@code [DEFAULT]}. */
    Optional<YamlNode.Mapping> section(String name) {
        return own(name).map(section -> {
            Map<String, YamlNode.Entry> entries = new LinkedHashMap<>(section.entries());
            own(DEFAULTS).ifPresent(defaults -> defaults.entries().forEach(entries::putIfAbsent));
            return new YamlNode.Mapping(entries, section.position());
        });
    }

    Optional<YamlNode.Mapping> own(String name) {
        return Optional.ofNullable(sections.get(name))
                .map(section -> new YamlNode.Mapping(new LinkedHashMap<>(section.entries()), section.position()));
    }

    void read(SourceFile source) {
        String[] lines = source.text().split("\n", -1);
        YamlNode.Mapping section = null;
        int next = 0;
        while (next < lines.length && !problems.isFull()) {
            String text = content(lines[next]);
            int indent = indent(lines[next]);
            SourcePosition position = new SourcePosition(source, ++next, indent + 1);
            Matcher header = HEADER.matcher(text);
            Matcher option = OPTION.matcher(text);
            if (text.isEmpty()) {
                continue;
            }
            if (header.lookingAt()) {
                section = sections.computeIfAbsent(
                        header.group(1), _ -> new YamlNode.Mapping(new LinkedHashMap<>(), position));
            } else if (section == null) {
                problems.error(
                        position, "This line is outside any section. Start the file with one, like [program:web].");
                return;
            } else if (option.matches()) {
                StringBuilder value = new StringBuilder(trimmed(option.group(2)));
                for (;
                        next < lines.length && (content(lines[next]).isEmpty() || indent(lines[next]) > indent);
                        next++) {
                    if (lines[next].isBlank() || !content(lines[next]).isEmpty()) {
                        value.append('\n').append(content(lines[next]));
                    }
                }
                String key = Values.normalize(trimmed(option.group(1)));
                YamlNode scalar = new YamlNode.Scalar(value.toString().stripTrailing(), position);
                section.entries().put(key, YamlNode.Entry.of(key, scalar));
            } else {
                problems.error(position, "Expected KEY=value or a [section]. To continue a value, indent the line.");
            }
        }
    }

    private static String content(String line) {
        return trimmed(COMMENT.split(line, 2)[0]);
    }

    /** Like Python, also trims no-break spaces. */
    private static String trimmed(String text) {
        return MARGINS.matcher(text).replaceAll("");
    }

    private static int indent(String line) {
        Matcher first = INDENT.matcher(line);
        return first.find() ? first.start() : 0;
    }
}
