package dev.reeve.manifest.text;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Parse;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.CollectionEndEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.MappingStartEvent;
import org.snakeyaml.engine.v2.events.NodeEvent;
import org.snakeyaml.engine.v2.events.ScalarEvent;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.ReaderException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;

/** Builds nodes from the parser's events, which lets it stop at a limit before it runs out of memory or stack. */
public final class YamlReader {
    private static final int MAX_NESTING = 50;
    private static final long MAX_EXPANDED_NODES = 2_000_000;
    private static final Set<String> NULLS = Set.of("", "~", "null", "Null", "NULL");
    private static final Pattern ODD_SPACE = Pattern.compile("(?m)^ *+(?:-|[\\w.-]++:)?\\x{A0}");
    private static final String CORE_TAGS = "tag:yaml.org,2002:";

    /** A node, with its number of nodes and levels once its aliases are expanded. */
    private record Built(YamlNode node, YamlNode.Overlay overlay, long size, int height) {}

    private final SourceFile file;
    private final Problems problems;
    private final Iterator<Event> events;
    private final Map<String, Built> anchors = new HashMap<>();
    private long expanded;

    private YamlReader(SourceFile file, Problems problems) {
        this.file = file;
        this.problems = problems;
        // The parser copies its window each time it grows, which is quadratic for a long scalar in a small buffer.
        LoadSettings settings = LoadSettings.builder()
                .setCodePointLimit(Integer.MAX_VALUE)
                .setBufferSize(file.text().length() + 2)
                .build();
        this.events = new Parse(settings).parseString(file.text()).iterator();
    }

    /** The file's documents; empty after an error that makes it unreadable. */
    public static Optional<List<YamlNode>> read(SourceFile file, Problems problems) {
        try {
            return Optional.of(new YamlReader(file, problems).documents());
        } catch (LimitException exceeded) {
            problems.error(exceeded.position, requireNonNull(exceeded.getMessage()));
        } catch (MarkedYamlEngineException malformed) {
            reportSyntax(file, malformed, problems);
        } catch (ReaderException unprintable) {
            int character = unprintable.getCodePoint();
            String message = String.format(Locale.ROOT, "YAML does not allow the character U+%04X.", character);
            problems.error(file.at(Math.max(0, file.text().indexOf(character))), message);
        } catch (YamlEngineException | NumberFormatException malformed) { // the latter for an escape past 2^31
            problems.error(file.at(0), "This is not valid YAML: " + malformed.getMessage());
        }
        return Optional.empty();
    }

    private static void reportSyntax(SourceFile file, MarkedYamlEngineException malformed, Problems problems) {
        SourcePosition position = position(file, malformed.getProblemMark());
        String line = file.line(position.line());
        int tab = line.indexOf('\t');
        if (tab >= 0
                && (line.substring(0, tab).isBlank() || malformed.getProblem().contains("\\t"))) {
            SourcePosition at = new SourcePosition(file, position.line(), tab + 1);
            problems.error(at, "YAML does not allow a tab here. Replace the tabs with spaces.");
            return;
        }
        Matcher oddSpace = ODD_SPACE.matcher(file.text());
        if (oddSpace.find()) {
            SourcePosition at = file.at(oddSpace.end() - 1);
            problems.error(at, "This is a no-break space, which YAML treats as text. Replace those with plain spaces.");
            return;
        }
        SourcePosition opened = position(file, malformed.getContextMark());
        String context = malformed.getContextMark().isEmpty() || opened.line() == position.line()
                ? ""
                : " (" + malformed.getContext() + " from line " + opened.line() + ")";
        String advice = malformed.getProblem().startsWith("mapping values")
                ? " Check the indentation, and quote a value that contains ': '."
                : "";
        problems.error(position, "This is not valid YAML: " + malformed.getProblem() + context + "." + advice);
    }

    private List<YamlNode> documents() {
        List<YamlNode> documents = new ArrayList<>();
        while (events.hasNext()) {
            if (events.next() instanceof NodeEvent root) {
                documents.add(build(root, 1).node());
            }
        }
        return documents;
    }

    private Built build(NodeEvent event, int depth) {
        SourcePosition position = position(file, event.getStartMark());
        if (event instanceof AliasEvent alias) {
            Built target = aliased(alias.getAlias().getValue(), position);
            countNodes(target.size(), depth + target.height() - 1, position);
            return target;
        }
        long before = expanded;
        countNodes(1, depth, position);
        Built built;
        if (event instanceof ScalarEvent scalar) {
            built = new Built(scalar(scalar, position), overlay(scalar.getTag(), position), 1, 1);
        } else {
            List<Built> children = children(depth + 1);
            YamlNode node = event instanceof MappingStartEvent
                    ? mapping(children, position)
                    : new YamlNode.Sequence(children.stream().map(Built::node).toList(), position);
            int height = 1 + children.stream().mapToInt(Built::height).max().orElse(0);
            built = new Built(
                    node, overlay(((CollectionStartEvent) event).getTag(), position), expanded - before, height);
        }
        event.getAnchor().ifPresent(anchor -> anchors.put(anchor.getValue(), built));
        return built;
    }

    private static YamlNode scalar(ScalarEvent event, SourcePosition position) {
        String tag = event.getTag().orElse(null);
        return event.isPlain() && NULLS.contains(event.getValue()) && !(CORE_TAGS + "str").equals(tag)
                ? new YamlNode.Empty(position)
                : new YamlNode.Scalar(event.getValue(), event.isPlain() && tag == null, position);
    }

    private List<Built> children(int depth) {
        List<Built> children = new ArrayList<>();
        for (Event event = events.next(); !(event instanceof CollectionEndEvent); event = events.next()) {
            children.add(build((NodeEvent) event, depth));
        }
        return children;
    }

    private Built aliased(String name, SourcePosition position) {
        Built target = anchors.get(name);
        if (target != null) {
            return target;
        }
        if (!problems.isFull()) {
            String hint = Spelling.hint(name, anchors.keySet());
            problems.error(position, "No anchor " + Values.quote(name) + " is complete before this alias." + hint);
        }
        return new Built(new YamlNode.Broken(position), YamlNode.Overlay.MERGE, 1, 1);
    }

    private YamlNode mapping(List<Built> keysAndValues, SourcePosition position) {
        Map<String, YamlNode.Entry> entries = new LinkedHashMap<>();
        List<YamlNode> merged = new ArrayList<>();
        for (int i = 0; i < keysAndValues.size(); i += 2) {
            YamlNode keyNode = keysAndValues.get(i).node();
            Built value = keysAndValues.get(i + 1);
            if (!(keyNode instanceof YamlNode.Scalar(String key, boolean _, SourcePosition at))) {
                problems.error(keyNode.position(), "A key must be text. If this is meant as text, put it in quotes.");
            } else if (key.equals("<<")) {
                merged.addAll(
                        value.node() instanceof YamlNode.Sequence several ? several.items() : List.of(value.node()));
            } else {
                YamlNode.Entry first =
                        entries.putIfAbsent(key, new YamlNode.Entry(key, at, value.node(), value.overlay()));
                if (first != null) {
                    int line = first.position().line();
                    problems.error(at, "The key " + Values.quote(key) + " is already on line " + line + ".");
                }
            }
        }
        for (YamlNode source : merged) {
            if (source instanceof YamlNode.Mapping defaults) {
                defaults.entries().forEach(entries::putIfAbsent);
            } else if (!(source instanceof YamlNode.Broken)) {
                problems.error(source.position(), "Only a mapping can be merged with '<<'.");
            }
        }
        return new YamlNode.Mapping(entries, position);
    }

    private YamlNode.Overlay overlay(Optional<String> tag, SourcePosition position) {
        String name = tag.orElse("!");
        if (name.equals("!reset") || name.equals("!override")) {
            return Values.keyword(name.substring(1), YamlNode.Overlay.class);
        }
        if (!name.equals("!") && !name.startsWith(CORE_TAGS)) {
            String hint = Spelling.hint(name, List.of("!reset", "!override"));
            problems.error(position, "Unknown tag " + Values.quote(name) + "." + hint);
        }
        return YamlNode.Overlay.MERGE;
    }

    private void countNodes(long nodes, int depth, SourcePosition position) {
        expanded += nodes;
        if (depth > MAX_NESTING) {
            throw new LimitException(position, "This is nested deeper than the limit of " + MAX_NESTING + " levels.");
        }
        if (expanded > MAX_EXPANDED_NODES) {
            throw new LimitException(
                    position, "With its aliases expanded, the file exceeds the limit of 2,000,000 values.");
        }
        problems.charge(nodes * YamlNode.ESTIMATED_BYTES);
    }

    private static SourcePosition position(SourceFile file, Optional<Mark> mark) {
        return mark.map(at -> new SourcePosition(file, at.getLine() + 1, at.getColumn() + 1))
                .orElseGet(() -> file.at(0));
    }

    private static final class LimitException extends RuntimeException {
        private final transient SourcePosition position;

        LimitException(SourcePosition position, String message) {
            super(message);
            this.position = position;
        }
    }
}
