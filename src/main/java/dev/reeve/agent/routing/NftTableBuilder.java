package dev.reeve.agent.routing;

import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;

/** The parts of an nftables table, in the order in which they were added. */
final class NftTableBuilder {
    private final StringBuilder text = new StringBuilder();

    void add(String line) {
        text.append("  ").append(line).append('\n');
    }

    /** {@code kind} is {@code set} or {@code map}. */
    void list(String kind, String name, String type, Collection<String> elements) {
        add(kind + " " + name + " { type " + type + ";"
                + (elements.isEmpty() ? "" : " elements = { " + String.join(", ", elements) + " };") + " }");
    }

    /** One that rules fill. */
    void learning(String name, String type) {
        list("set", name, type + "; size 65535; flags dynamic, timeout; timeout 1d", List.of());
    }

    void chain(String name, List<String> rules) {
        add("chain " + name + " {");
        rules.forEach(rule -> add("  " + rule));
        add("}");
    }

    void hook(String name, String type, List<String> rules) {
        chain(
                name,
                Stream.concat(Stream.of("type " + type + ";"), rules.stream()).toList());
    }

    @Override
    public String toString() {
        return text.toString();
    }
}
