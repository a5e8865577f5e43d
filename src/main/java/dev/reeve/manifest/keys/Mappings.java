package dev.reeve.manifest.keys;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Builds the mappings that keys are printed and recorded as. */
final class Mappings {
    private Mappings() {}

    /** Keeps the order of the items. Of two with the same name, the later one replaces the earlier. */
    static <T, K, V> Map<K, V> of(Stream<T> items, Function<T, K> name, Function<T, V> value) {
        Map<K, V> mapping = new LinkedHashMap<>();
        items.forEachOrdered(item -> mapping.put(name.apply(item), value.apply(item)));
        return mapping;
    }

    /** Sorts items by their target. As in Compose, a later item replaces an earlier one with the same target. */
    static <T> List<T> lastByTarget(Stream<T> items, Function<T, String> target) {
        return List.copyOf(new TreeMap<>(of(items, target, item -> item)).values());
    }
}
