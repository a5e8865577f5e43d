package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.keyword;
import static dev.reeve.manifest.schema.ValueType.scalar;
import static dev.reeve.manifest.schema.ValueType.text;

import dev.reeve.base.value.Port;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.YamlField;
import java.util.List;
import java.util.Optional;

/** {@code ports}. */
public final class PortKeys {
    private static final ValueType<Port.Range> RANGE =
            scalar(SchemaNode.INTEGER.or(SchemaNode.pattern("^\\d+-\\d+$")), Port.Range::parse);

    private static final KeySet<Port> LONG_KEYS =
            new KeySet<Port>("port").ignoring("app_protocol mode name", "it has no meaning for Reeve.");
    private static final Key<Port.Range> TARGET =
            LONG_KEYS.unprintedField("target", RANGE, "The service's port or range.");
    private static final Key<Port.Range> PUBLISHED =
            LONG_KEYS.unprintedField("published", RANGE, "The host's port or range.");
    private static final Key<String> HOST_IP =
            LONG_KEYS.unprintedField("host_ip", text(Port::address), "The host's address.");
    private static final Key<Port.Protocol> PROTOCOL =
            LONG_KEYS.unprintedField("protocol", keyword(Port.Protocol.class), "The protocol. Default: tcp.");
    private static final ValueType<Port> PORT = text(Port::parse).orMapping(LONG_KEYS, PortKeys::longForm);
    private static final ValueType<List<Port>> ITEMS = new ValueType<>(PORT.schema(), PortKeys::item).list();

    static final KeySet<ServiceSpec> KEYS = new KeySet<>("service");
    public static final Key<List<Port>> PORTS = KEYS.key(
                    "ports", ITEMS.map(ports -> ports.stream().distinct().toList()))
            .doc("[ADDRESS:]HOST:TARGET[/udp]. Reeve publishes a container's ports. A process binds its ports itself.")
            .restarts(ports -> ports.stream().map(Port::toString).sorted().toList())
            .prints(ServiceSpec::ports);

    private PortKeys() {}

    private static Optional<Port> item(YamlField item, Section service) {
        Optional<Port> port = PORT.read(item, service);
        port.ifPresent(found -> checkReachable(item, found, service));
        return port;
    }

    private static void checkReachable(YamlField item, Port port, Section service) {
        boolean usesImage = service.usesImage();
        Networking.Mode mode = usesImage ? NetworkingKeys.mode(service) : Networking.Mode.HOST;
        if (mode == Networking.Mode.HOST && !port.onHost().equals(port.target())) {
            item.warn(
                    usesImage
                            ? "In the host's network nothing is forwarded, so it is reached at " + port.target() + "."
                            : "A process binds the host's port itself. It must listen on " + port.onHost()
                                    + ": nothing is forwarded to " + port.target() + ".");
        } else if (mode == Networking.Mode.NONE) {
            item.warn("With network_mode: none, nothing outside the service can reach this.");
        } else if (mode == Networking.Mode.NETWORKS
                && String.valueOf(port.hostIp()).contains(":")
                && !port.address().isAnyLocalAddress()) {
            item.error("A container's ports are published on IPv4 addresses only.");
        }
    }

    private static Optional<Port> longForm(Section port) {
        Optional<Port.Range> target = port.require(TARGET);
        Port.Range published = port.orNull(PUBLISHED);
        String hostIp = port.orNull(HOST_IP);
        Port.Protocol protocol = port.get(PROTOCOL).orElse(Port.Protocol.TCP);
        return target.flatMap(range -> port.attempt(() -> new Port(hostIp, published, range, protocol)));
    }
}
