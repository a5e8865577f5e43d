package dev.reeve.host.firewall;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.host.nftables.NetworkNamespace;
import java.io.IOException;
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
        return new HostRules(iptables, nft, tablesOf(iptables, nft), links, filtersBridges);
    }

    private static List<FilterTable> tablesOf(List<IptablesFilter> iptables, List<NftTable> nft) {
        Stream<FilterTable> converted = iptables.stream().map(IptablesFilter::toTable);
        return Stream.concat(converted, nft.stream().map(NftTable::toTable)).toList();
    }

    /** Returns these rules without the drops that Reeve lifts when a service starts. */
    HostRules withoutLiftedDrops() {
        List<IptablesFilter> remaining = iptables.stream()
                .filter(filter -> !filter.hasUfw() && !filter.hasFirewalld())
                .map(filter -> filter.hasDocker() ? filter.withoutPolicy(FilterHook.FORWARD) : filter)
                .toList();
        return new HostRules(iptables, nft, tablesOf(remaining, nft), links, filtersBridges);
    }

    /** Reads the rules. On a host without a firewall, this runs {@code nft} only once. */
    static HostRules read(NetworkNamespace host) throws IOException, InterruptedException {
        Map<String, List<String>> bases = new LinkedHashMap<>();
        for (JsonNode entry : host.nftJson("list", "chains")) {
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
                    ? readIptables(host, "iptables-nft")
                    : Optional.empty();
            if (filter.isPresent()) {
                iptables.add(filter.get());
            } else {
                nft.add(readNft(host, table.getKey(), links));
            }
        }
        if (hasLegacyTable()) {
            readIptables(host, "iptables-legacy").ifPresent(iptables::add);
        }
        boolean filtersBridges =
                linesOf("/proc/sys/net/bridge/bridge-nf-call-iptables").contains("1");
        return of(iptables, nft, links, filtersBridges);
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

    Optional<FilterTable> firewalld() {
        return tables.stream().filter(HostRules::isFirewalld).findFirst();
    }

    static boolean isFirewalld(FilterTable table) {
        return table.chains().containsKey(table.name().equals(NftTable.FIREWALLD) ? "filter_INPUT" : "INPUT_ZONES");
    }

    /** Returns the names of the active firewalls that Reeve supports. */
    List<String> firewalls() {
        boolean hasDocker = iptables.stream().anyMatch(IptablesFilter::hasDocker);
        return Stream.of(hasUfw() ? "ufw" : "", firewalld().isPresent() ? "firewalld" : "", hasDocker ? "Docker" : "")
                .filter(name -> !name.isEmpty())
                .toList();
    }

    List<FilterTable.Drop> drops(SamplePacket packet) {
        return tables.stream().flatMap(table -> table.drops(packet).stream()).toList();
    }

    /** Returns empty if the table has rules that only nft can show. */
    private static Optional<IptablesFilter> readIptables(NetworkNamespace host, String tool)
            throws IOException, InterruptedException {
        if (!host.hasTool(tool)) {
            return Optional.empty();
        }
        String rules = host.tool(tool, "--wait", "5", "--list-rules").tryRun().output();
        return Optional.of(IptablesFilter.parse(tool, rules))
                .filter(filter -> !filter.bases().isEmpty());
    }

    /** A blocklist can have a million addresses, so address sets are read only if the table has to be copied. */
    private static NftTable readNft(NetworkNamespace host, String name, List<String> links)
            throws IOException, InterruptedException {
        String[] words = name.split(" ", 2);
        List<JsonNode> entries = new ArrayList<>();
        for (JsonNode entry : host.nftJson("--terse", "list", "table", words[0], words[1])) {
            String kind = entry.has("map") ? "map" : "set";
            JsonNode set = entry.path(kind);
            String setName = set.path("name").asString("");
            boolean needsElements =
                    entry.has(kind) && !set.path("type").toString().contains("_addr");
            entries.addAll(needsElements ? host.nftJson("list", kind, words[0], words[1], setName) : List.of(entry));
        }
        NftTable terse = new NftTable(name, entries);
        return terse.needsInputCopy(links) && entries.stream().anyMatch(entry -> entry.has("set") || entry.has("map"))
                ? new NftTable(name, host.nftJson("--stateless", "list", "table", words[0], words[1]))
                : terse;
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
        // A sysctl returns nothing to a second read, so this reads through a buffer.
        return Files.isReadable(path) ? Files.readAllLines(path, ISO_8859_1) : List.of();
    }
}
