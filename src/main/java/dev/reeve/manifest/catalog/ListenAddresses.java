package dev.reeve.manifest.catalog;

import dev.reeve.manifest.spec.ConfigFile.Listen;
import dev.reeve.manifest.text.YamlNode;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Finds the addresses that a configuration file makes its program listen on. */
final class ListenAddresses {
    private static final Pattern WILDCARD =
            Pattern.compile("(?m)^[^#\n]*?((?<![\\d.])0\\.0\\.0\\.0(?![\\d./])|\\[::])");

    private ListenAddresses() {}

    /** Plain text has no known structure, so only a wildcard address can be recognised. */
    static List<Listen> inText(String text) {
        return WILDCARD.matcher(text)
                .results()
                .map(found -> new Listen("a line", address(found.group(1))))
                .distinct()
                .toList();
    }

    /** Each of {@code keys} is a path with dots. If it passes a list, it continues in every item. */
    static List<Listen> inTree(YamlNode.Mapping tree, YamlNode.Mapping entryDefaults, List<String> keys) {
        List<Listen> found = new ArrayList<>();
        for (String key : keys) {
            String[] path = key.split("\\.", -1);
            collect(tree, List.of(path), key, false, found);
            YamlNode value = tree.at(path);
            if (entryDefaults.at(path) != null && (value == null || value instanceof YamlNode.Empty)) {
                found.add(new Listen(key, ""));
            }
        }
        if (found.stream().noneMatch(listen -> listen.address().matches("0\\.0\\.0\\.0|::"))) {
            collectWildcards(tree, "", found);
        }
        return found;
    }

    /** Under any key, a wildcard with a port can only be for listening. */
    private static void collectWildcards(YamlNode node, String key, List<Listen> found) {
        switch (node) {
            case YamlNode.Sequence list -> list.items().forEach(item -> collectWildcards(item, key, found));
            case YamlNode.Mapping mapping ->
                mapping.entries()
                        .forEach((name, entry) ->
                                collectWildcards(entry.value(), key.isEmpty() ? name : key + "." + name, found));
            case YamlNode.Scalar scalar
            when scalar.text().matches("(0\\.0\\.0\\.0|\\[::]):\\d+( .*)?") ->
                found.add(new Listen(key, address(scalar.text().split(" ", 2)[0])));
            case YamlNode.Scalar _, YamlNode.Empty _, YamlNode.Broken _ -> {}
        }
    }

    private static void collect(YamlNode node, List<String> path, String key, boolean isItem, List<Listen> found) {
        if (node instanceof YamlNode.Sequence list) {
            list.items().forEach(item -> collect(item, path, key, true, found));
        } else if (node instanceof YamlNode.Mapping mapping && !path.isEmpty()) {
            // The programs themselves accept keys in any letter case, and Tor accepts a '+' before one.
            List<YamlNode> below = mapping.entries().values().stream()
                    .filter(entry -> entry.key().replaceFirst("^\\+", "").equalsIgnoreCase(path.getFirst()))
                    .map(YamlNode.Entry::value)
                    .filter(value -> !(value instanceof YamlNode.Empty))
                    .toList();
            below.forEach(value -> collect(value, path.subList(1, path.size()), key, false, found));
            if (below.isEmpty() && isItem) {
                found.add(new Listen(key, ""));
            }
        } else if (node instanceof YamlNode.Scalar scalar && path.isEmpty()) {
            String word = scalar.text().strip().split("\\s", 2)[0];
            boolean offOrLocal = word.matches("0|(unix:|/|@).*");
            if (!offOrLocal) {
                found.add(new Listen(key, address(word)));
            }
        }
    }

    /** Removes the port, if there is one. */
    private static String address(String word) {
        if (word.startsWith("[")) {
            return word.replaceFirst("^\\[([^]]*).*", "$1");
        }
        return word.indexOf(':') != word.lastIndexOf(':') ? word : word.replaceFirst("(^|:)(\\d+|auto)$", "");
    }
}
