package dev.reeve.host.nftables;

import static java.util.stream.Collectors.joining;

import java.util.Collection;
import java.util.List;

/** Builds the body of an nftables table. The parts appear in the order in which they are added. */
public final class NftTableBuilder {
    private final StringBuilder text = new StringBuilder();

    /** Returns one transaction that replaces a table, or only deletes it if {@code body} is empty. */
    public static String replacement(String family, String name, String body) {
        String table = "table " + family + " " + name;
        return table + "\ndelete " + table + "\n" + (body.isEmpty() ? "" : table + " {\n" + body + "}\n");
    }

    /** Returns the text of a chain. {@code type} is empty unless it is a base chain. */
    public static String chainText(String name, String type, List<String> rules) {
        return "  chain " + name + " {\n" + (type.isEmpty() ? "" : "    type " + type + ";\n")
                + rules.stream().map(rule -> "    " + rule + "\n").collect(joining()) + "  }\n";
    }

    public static String quoted(String link) {
        return "\"" + link + "\"";
    }

    public void add(String line) {
        text.append("  ").append(line).append('\n');
    }

    /** Adds a {@code set} or a {@code map}, depending on {@code kind}. */
    public void collection(String kind, String name, String type, Collection<String> elements) {
        add(kind + " " + name + " { type " + type + ";"
                + (elements.isEmpty() ? "" : " elements = { " + String.join(", ", elements) + " };") + " }");
    }

    /** Adds a set that rules fill as packets arrive. */
    public void dynamicSet(String name, String type) {
        collection("set", name, type + "; size 65535; flags dynamic, timeout; timeout 1d", List.of());
    }

    public void chain(String name, List<String> rules) {
        baseChain(name, "", rules);
    }

    public void baseChain(String name, String type, List<String> rules) {
        text.append(chainText(name, type, rules));
    }

    @Override
    public String toString() {
        return text.toString();
    }
}
