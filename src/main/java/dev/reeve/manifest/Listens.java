package dev.reeve.manifest;

import dev.reeve.manifest.spec.ConfigFile;
import dev.reeve.manifest.text.Node;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Finds the addresses on which a configuration file has its program listen. */
final class Listens {
    private static final Pattern WILDCARD =
            Pattern.compile("(?m)^[^#\n]*?((?<![\\d.])0\\.0\\.0\\.0(?![\\d./])|\\[::])");

    private Listens() {}

    /** Plain text has no known structure, so only a wildcard can be told. */
    static List<ConfigFile.Listen> inText(String text) {
        return WILDCARD.matcher(text)
                .results()
                .map(found -> new ConfigFile.Listen("a line", address(found.group(1))))
                .distinct()
                .toList();
    }

    /** Each of {@code keys} is a path with dots. It goes through every item of a list on its way. */
    static List<ConfigFile.Listen> inTree(Node.Mapping tree, List<String> keys) {
        List<ConfigFile.Listen> found = new ArrayList<>();
        keys.forEach(key -> collect(tree, List.of(key.split("\\.", -1)), key, false, found));
        return found;
    }

    private static void collect(
            Node node, List<String> path, String key, boolean isItem, List<ConfigFile.Listen> found) {
        if (node instanceof Node.Sequence list) {
            list.items().forEach(item -> collect(item, path, key, true, found));
        } else if (node instanceof Node.Mapping mapping && !path.isEmpty()) {
            // The programs themselves take keys in any case, and Tor takes a '+' before one.
            List<Node> below = mapping.entries().values().stream()
                    .filter(entry -> entry.key().replaceFirst("^\\+", "").equalsIgnoreCase(path.getFirst()))
                    .map(Node.Entry::value)
                    .filter(value -> !(value instanceof Node.Empty))
                    .toList();
            below.forEach(value -> collect(value, path.subList(1, path.size()), key, false, found));
            if (below.isEmpty() && isItem) {
                found.add(new ConfigFile.Listen(key, ""));
            }
        } else if (node instanceof Node.Scalar scalar && path.isEmpty()) {
            String word = scalar.text().strip().split("\\s", 2)[0];
            boolean offOrLocal = word.matches("0|(unix:|/|@).*");
            if (!offOrLocal) {
                found.add(new ConfigFile.Listen(key, address(word)));
            }
        }
    }

    /** Without any port. */
    private static String address(String word) {
        if (word.startsWith("[")) {
            return word.replaceFirst("^\\[([^]]*).*", "$1");
        }
        return word.indexOf(':') != word.lastIndexOf(':') ? word : word.replaceFirst("(^|:)(\\d+|auto)$", "");
    }
}
