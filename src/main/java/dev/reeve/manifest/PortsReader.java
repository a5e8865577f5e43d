package dev.reeve.manifest;

import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.text.YamlNode;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads a service's {@code ports}. */
final class PortsReader {
    private PortsReader() {}

    static List<Port> read(YamlFields service, @Nullable ContainerSpec container, DeclaredKeys declaration) {
        Set<Port> ports = new LinkedHashSet<>();
        for (YamlField item : service.items("ports")) {
            Optional<Port> port = item.node() instanceof YamlNode.Mapping ? longPort(item) : item.as(Port::parse);
            port.ifPresent(ports::add);
            port.ifPresent(found -> check(item, found, container));
        }
        if (!ports.isEmpty()) {
            declaration.put("ports", ports.stream().map(Port::toString).sorted().toList());
        }
        return List.copyOf(ports);
    }

    private static void check(YamlField item, Port port, @Nullable ContainerSpec container) {
        Networking.Mode mode = container == null
                ? Networking.Mode.HOST
                : container.networking().mode();
        if (mode == Networking.Mode.HOST && !port.onHost().equals(port.target())) {
            item.warn(
                    container == null
                            ? "A process binds the host's port itself. It must listen on " + port.onHost()
                                    + ": nothing is forwarded to " + port.target() + "."
                            : "In the host's network nothing is forwarded, so it is reached at " + port.target() + ".");
        } else if (mode == Networking.Mode.NONE) {
            item.warn("With network_mode: none, nothing outside the service can reach this.");
        } else if (mode == Networking.Mode.NETWORKS
                && String.valueOf(port.hostIp()).contains(":")
                && !port.address().isAnyLocalAddress()) {
            item.error("A container's ports are published on IPv4 addresses only.");
        }
    }

    private static Optional<Port> longPort(YamlField item) {
        YamlFields fields = item.fields();
        Optional<Port.Range> target = fields.require("target", Port.Range::parse);
        Optional<Port.Range> published = fields.get("published", Port.Range::parse);
        Optional<String> hostIp = fields.get("host_ip", Port::address);
        Port.Protocol protocol = fields.get("protocol", text -> Values.keyword(text, Port.Protocol.class))
                .orElse(Port.Protocol.TCP);
        List.of("app_protocol", "mode", "name").forEach(key -> fields.ignore(key, "it has no meaning for Reeve."));
        fields.rejectUnknown();
        return target.flatMap(
                range -> item.attempt(() -> new Port(hostIp.orElse(null), published.orElse(null), range, protocol)));
    }
}
