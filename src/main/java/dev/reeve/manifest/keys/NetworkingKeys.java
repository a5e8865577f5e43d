package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.scalar;
import static dev.reeve.manifest.schema.ValueType.text;
import static dev.reeve.manifest.schema.ValueType.unparsed;

import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Runtimes;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.AllowedDestination;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.text.YamlField;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The keys that say how a container is connected, and what it is called. */
public final class NetworkingKeys {
    static final String SERVICE = "service:";
    private static final String BRIDGE = "bridge";
    private static final List<String> MODES = List.of(BRIDGE, "host", "none", "service:NAME");
    private static final int MAX_HOSTNAME = 64;
    private static final ValueType<String> MODE = scalar(
            SchemaNode.keywords(MODES).or(SchemaNode.pattern("^(service:.+|default$)")), NetworkingKeys::parseMode);
    private static final ValueType<String> DNS_OPTION =
            text(text -> Values.matching(text, "[\\w:-]+", "is not an option of resolv.conf."));
    private static final ValueType<String> DOMAIN = text(text -> text.equals(".") ? text : parseDnsName(text));
    private static final ValueType<List<String>> HOSTS = text(NetworkingKeys::parseExtraHost)
            .set()
            .withSchema(
                    SchemaNode.TEXT.oneOrMore().or(SchemaNode.TEXT.oneOrMore().byName()));

    static final KeySet<Networking> KEYS = new KeySet<>("service", Runtimes.IMAGE);
    public static final Key<String> NETWORK_MODE = KEYS.key("network_mode", MODE)
            .doc("Which network stack the service uses.")
            .restarts()
            .prints(NetworkingKeys::printMode);
    public static final Key<List<Networking.Membership>> NETWORKS = KEYS.key("networks", MembershipKeys.TYPE)
            .doc("The networks that the service joins. Default: the project's network.")
            .restarts(MembershipKeys::storedForm)
            .prints(networking -> MembershipKeys.print(networking.memberships()));
    static final Key<String> MAC_ADDRESS = KEYS.key("mac_address", text(MembershipKeys::parseMac))
            .doc("The service's MAC address.")
            .partOfAnotherKey()
            .notPrinted();
    public static final Key<String> CONTAINER_NAME = KEYS.key("container_name", text(NetworkingKeys::parseDnsName))
            .doc("An additional name on the service's networks.")
            .onlyFor(Runtimes.IMAGE_ELSE_IGNORED)
            .restarts()
            .prints(Networking::name);
    private static final Key<String> HOSTNAME = KEYS.key("hostname", text(NetworkingKeys::parseHostname))
            .doc("The service's host name.")
            .restarts()
            .prints(Networking::hostname);
    private static final Key<String> DOMAINNAME = KEYS.key("domainname", text(NetworkingKeys::parseHostname))
            .doc("The service's domain name.")
            .restarts()
            .prints(Networking::domain);
    private static final Key<List<String>> EXTRA_HOSTS = KEYS.key("extra_hosts", HOSTS)
            .doc("NAME=ADDRESS lines for /etc/hosts.")
            .restarts()
            .prints(Networking::extraHosts);
    static final Key<Map<String, String>> LINKS = KEYS.key(
                    "links", unparsed(SchemaNode.TEXT.list()).map(NetworkingKeys::aliases))
            .doc("SERVICE[:ALIAS]. Each is also a dependency.")
            .restarts()
            .prints(networking -> networking.links().entrySet().stream()
                    .map(link -> link.getValue() + ":" + link.getKey())
                    .toList());
    private static final Key<List<String>> DNS = KEYS.key(
                    "dns", text(Port::address).set())
            .doc("DNS servers.")
            .restarts()
            .prints(networking -> networking.dns().servers());
    private static final Key<List<String>> DNS_SEARCH = KEYS.key("dns_search", DOMAIN.set())
            .doc("DNS search domains.")
            .restarts()
            .prints(networking -> networking.dns().search());
    private static final Key<List<String>> DNS_OPT = KEYS.key("dns_opt", DNS_OPTION.set())
            .doc("Options for resolv.conf.")
            .restarts()
            .prints(networking -> networking.dns().options());
    private static final Key<List<String>> EXPOSE = KEYS.key(
                    "expose", text(NetworkingKeys::parseExposed).set())
            .doc("Ports that the service listens on. This does not publish them.")
            .onlyFor(Runtimes.IMAGE_ELSE_IGNORED)
            .neverRestarts()
            .prints(Networking::exposed);
    private static final Key<List<AllowedDestination>> NETWORK_ALLOW = KEYS.key(
                    "network_allow", text(AllowedDestination::parse).set())
            .doc(
                    "The host and link-local addresses that a microVM may reach: host or ADDRESS[/BITS], with an optional :PORTS[/udp].")
            .restarts()
            .prints(Networking::allowed);

    private NetworkingKeys() {}

    static Networking read(Section service) {
        String written = service.get(NETWORK_MODE).orElse(BRIDGE);
        Networking.Mode mode = mode(service);
        String owner = mode == Networking.Mode.SERVICE ? written.substring(SERVICE.length()) : null;
        if (mode != Networking.Mode.NETWORKS) {
            List.of(NETWORKS, LINKS, MAC_ADDRESS, NETWORK_ALLOW)
                    .forEach(key -> service.refuse(key, "This cannot be used with network_mode: " + written + "."));
        }
        if (owner != null) {
            List.of(DNS, DNS_SEARCH, DNS_OPT, EXTRA_HOSTS, PortKeys.PORTS)
                    .forEach(key -> service.refuse(key, "Set this on " + owner + ", which owns the network."));
        }
        int replicas = DeployKeys.replicas(service);
        if (replicas > 1) {
            service.refuse(CONTAINER_NAME, replicas + " replicas cannot share one name.");
        }
        return new Networking(
                mode,
                owner,
                mode == Networking.Mode.NETWORKS ? service.value(NETWORKS) : List.of(),
                service.orNull(CONTAINER_NAME),
                service.orNull(HOSTNAME),
                service.orNull(DOMAINNAME),
                service.list(EXTRA_HOSTS),
                service.get(LINKS).orElse(Map.of()),
                new Networking.Dns(service.list(DNS), service.list(DNS_SEARCH), service.list(DNS_OPT)),
                service.list(EXPOSE),
                service.list(NETWORK_ALLOW));
    }

    static Networking.Mode mode(Section service) {
        String written = service.get(NETWORK_MODE).orElse(BRIDGE);
        if (written.startsWith(SERVICE)) {
            return Networking.Mode.SERVICE;
        }
        return written.equals(BRIDGE) ? Networking.Mode.NETWORKS : Values.keyword(written, Networking.Mode.class);
    }

    private static String parseMode(String text) {
        return text.strip().startsWith(SERVICE)
                ? text.strip()
                : Values.keyword(text.replaceFirst("^default$", BRIDGE), MODES);
    }

    private static @Nullable String printMode(Networking networking) {
        return switch (networking.mode()) {
            case NETWORKS -> null;
            case HOST, NONE -> Values.name(networking.mode());
            case SERVICE -> SERVICE + networking.sharedWith();
        };
    }

    /** Maps each alias to its service. A link without an alias is only a dependency. */
    private static Map<String, String> aliases(YamlField links) {
        Map<String, String> aliases = new TreeMap<>();
        for (String[] link : links.each(text -> text.split(":", 2))) {
            if (link.length == 2) {
                links.attempt(() -> parseDnsName(link[1])).ifPresent(alias -> aliases.put(alias, link[0]));
            }
        }
        return aliases;
    }

    public static String parseDnsName(String text) {
        return Values.matching(
                text, "\\w[\\w.-]{0,252}", "is not a valid host name. Use letters, digits, '_', '.' and '-'.");
    }

    private static String parseHostname(String text) {
        Values.rejectIf(text.length() > MAX_HOSTNAME, "Linux allows at most 64 characters here.");
        return parseDnsName(text);
    }

    private static String parseExtraHost(String text) {
        String[] parts = text.strip().split("[=:]", 2);
        Values.require(parts.length == 2, text, "is not NAME=ADDRESS.");
        return parseDnsName(parts[0]) + "="
                + (parts[1].equals(Networking.HOST_GATEWAY) ? parts[1] : Port.address(parts[1]));
    }

    private static String parseExposed(String text) {
        Port port = Port.parse(text);
        boolean published = port.published() != null || port.hostIp() != null;
        Values.rejectIf(published, "This takes only the container's port. To publish it, use 'ports'.");
        return text.strip();
    }
}
