package dev.reeve.host.firewall;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.json.Json;
import dev.reeve.host.tool.UserNamespace;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * The IPv4 filter rules of this network namespace, except Reeve's main tables.
 *
 * @param tables both {@code iptables} and {@code nft}, in a form that can be evaluated
 * @param links the host's links to other machines, with that of the default route first; never empty
 * @param filtersBridges whether br_netfilter sends traffic within a bridge through the forward hook
 */
record HostRules(
        List<IptablesFilter> iptables,
        List<NftTable> nft,
        List<FilterTable> tables,
        List<String> links,
        boolean filtersBridges) {
    private static final List<String> DEFAULT_LINKS = List.of("eth0");

    static final HostRules NONE = of(List.of(), List.of(), DEFAULT_LINKS, false);

    static HostRules of(List<IptablesFilter> iptables, List<NftTable> nft, List<String> links, boolean filtersBridges) {
        return new HostRules(
                iptables,
                nft,
                Stream.concat(
                                iptables.stream().map(IptablesFilter::toTable),
                                nft.stream().map(NftTable::toTable))
                        .toList(),
                links,
                filtersBridges);
    }

    /** Reads the rules. On a host without a firewall, this runs {@code nft} only once. */
    static HostRules read(UserNamespace userNamespace) throws IOException, InterruptedException {
        Map<String, List<String>> bases = new LinkedHashMap<>();
        for (JsonNode entry : list(userNamespace, "list", "chains")) {
            JsonNode chain = entry.path("chain");
            String table = chain.path("family").asString("") + " "
                    + chain.path("table").asString("");
            if (NftTable.hookOf(chain).isPresent()
                    && table.matches("(ip|inet) .*")
                    && (!table.contains(" reeve-") || table.endsWith(NftInputCopy.SUFFIX))) {
                bases.computeIfAbsent(table, _ -> new ArrayList<>())
                        .add(chain.path("name").asString(""));
            }
        }
        List<String> links = readLinks();
        List<IptablesFilter> iptables = new ArrayList<>();
        List<NftTable> nft = new ArrayList<>();
        for (Map.Entry<String, List<String>> table : bases.entrySet()) {
            Optional<IptablesFilter> filter = table.getKey().equals("ip filter")
                            && table.getValue().stream().allMatch(name -> name.matches("INPUT|FORWARD|OUTPUT"))
                    ? readIptables(userNamespace, "iptables-nft")
                    : Optional.empty();
            if (filter.isPresent()) {
                iptables.add(filter.get());
            } else {
                nft.add(readNft(userNamespace, table.getKey(), links));
            }
        }
        if (hasLegacyTable()) {
            readIptables(userNamespace, "iptables-legacy").ifPresent(iptables::add);
        }
        return of(
                iptables,
                nft,
                links,
                linesOf("/proc/sys/net/bridge/bridge-nf-call-iptables").contains("1"));
    }

    /** Reads {@code /proc}, because asking iptables-legacy about a missing table would create it. */
    static boolean hasLegacyTable() throws IOException {
        return linesOf("/proc/self/net/ip_tables_names").contains("filter");
    }

    Optional<NftTable> nftTable(String name) {
        return nft.stream().filter(table -> table.name().equals(name)).findFirst();
    }

    boolean hasUfw() {
        return iptables.stream().anyMatch(IptablesFilter::hasUfw);
    }

    boolean hasDocker() {
        return iptables.stream().anyMatch(IptablesFilter::hasDocker);
    }

    Optional<FilterTable> firewalld() {
        return tables.stream().filter(HostRules::isFirewalld).findFirst();
    }

    static boolean isFirewalld(FilterTable table) {
        return table.chains().containsKey(table.name().equals(NftTable.FIREWALLD) ? "filter_INPUT" : "INPUT_ZONES");
    }

    /** Returns the names of the active firewalls that Reeve supports. */
    List<String> firewalls() {
        return Stream.of(hasUfw() ? "ufw" : "", firewalld().isPresent() ? "firewalld" : "", hasDocker() ? "Docker" : "")
                .filter(name -> !name.isEmpty())
                .toList();
    }

    List<FilterTable.Drop> drops(SamplePacket packet) {
        return tables.stream().flatMap(table -> table.drops(packet).stream()).toList();
    }

    /** Returns empty if the table has rules that only nft can show. */
    private static Optional<IptablesFilter> readIptables(UserNamespace userNamespace, String tool)
            throws IOException, InterruptedException {
        if (userNamespace.tools().find(tool).isEmpty()) {
            return Optional.empty();
        }
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        userNamespace
                .asAgentUser(tool, "--wait", "5", "--list-rules")
                .run(InputStream.nullInputStream(), output, OutputStream.nullOutputStream());
        return Optional.of(IptablesFilter.parse(tool, output.toString(UTF_8)))
                .filter(filter -> !filter.bases().isEmpty());
    }

    /** A blocklist can have a million addresses, so address sets are read only if the table has to be copied. */
    private static NftTable readNft(UserNamespace userNamespace, String name, List<String> links)
            throws IOException, InterruptedException {
        String[] words = name.split(" ", 2);

        List<JsonNode> entries = new ArrayList<>();
        for (JsonNode entry : list(userNamespace, "--terse", "list", "table", words[0], words[1])) {
            String kind = entry.has("map") ? "map" : "set";
            entries.addAll(
                    entry.has(kind) && !entry.path(kind).path("type").toString().contains("_addr")
                            ? list(
                                    userNamespace,
                                    "list",
                                    kind,
                                    words[0],
                                    words[1],
                                    entry.path(kind).path("name").asString(""))
                            : List.of(entry));
        }
        NftTable terse = new NftTable(name, entries);
        return terse.needsInputCopy(links) && entries.stream().anyMatch(entry -> entry.has("set") || entry.has("map"))
                ? new NftTable(name, list(userNamespace, "--stateless", "list", "table", words[0], words[1]))
                : terse;
    }

    private static List<JsonNode> list(UserNamespace userNamespace, String... arguments)
            throws IOException, InterruptedException {
        String[] all = Stream.concat(Stream.of("--json"), Stream.of(arguments)).toArray(String[]::new);
        // Some versions print notes about iptables' own extensions into the JSON.
        String text = userNamespace.asAgentUser("nft", all).run().replaceAll("(?m)^#.*$", "");
        try {
            return Json.read(text, JsonNode.class)
                    .path("nftables")
                    .valueStream()
                    .toList();
        } catch (RuntimeException malformed) {
            throw new IOException("nft printed no JSON for `" + String.join(" ", arguments) + "`", malformed);
        }
    }

    private static List<String> readLinks() throws IOException {
        List<String> links = linesOf("/proc/self/net/route").stream()
                .skip(1)
                .map(line -> line.split("\t", 3))
                .sorted(Comparator.comparing(fields -> !fields[1].equals("00000000")))
                .map(fields -> fields[0])
                .filter(link ->
                        link.matches("[\\w.@-]+") && !link.matches("lo|rvg?[0-9a-f]{6}.*|docker.*|br-[0-9a-f]{12}"))
                .distinct()
                .toList();
        return links.isEmpty() ? DEFAULT_LINKS : links;
    }

    /** Returns the lines of a file, or none if it is missing. */
    static List<String> linesOf(String file) throws IOException {
        Path path = Path.of(file);
        if (!Files.isReadable(path)) {
            return List.of();
        }
        // A sysctl returns nothing to a second read, so the first read must have room for the whole value.
        try (BufferedReader reader = Files.newBufferedReader(path, ISO_8859_1)) {
            return reader.readAllLines();
        }
    }
}
