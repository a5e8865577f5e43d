package dev.reeve.manifest;

import dev.reeve.manifest.spec.ConfigFile;
import dev.reeve.manifest.spec.Install;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Port;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.Provisions;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Values;
import dev.reeve.manifest.text.Node;
import java.net.InetAddress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads one service into a spec. After a mistake the spec is only good for finding further mistakes. */
final class ServiceReader {

    private final Request request;
    private final Sources sources;
    private final Host host;
    private final ServiceGraph graph;
    private final Set<String> selected;
    private final SecretsReader secrets;

    ServiceReader(
            Request request,
            Sources sources,
            Host host,
            ServiceGraph graph,
            Set<String> selected,
            SecretsReader secrets) {
        this.secrets = secrets;
        this.request = request;
        this.sources = sources;
        this.host = host;
        this.graph = graph;
        this.selected = selected;
    }

    ServiceSpec read(String name, Field key, Fields service, @Nullable CatalogUse use) {
        Declaration declaration = new Declaration();
        Fields deploy = service.fields("deploy");
        Optional<String> bindIp = declaration.note("bind_ip", service.get("bind_ip", ServiceReader::ownAddress));
        ProcessSpec process = new ProcessReader(service, declaration, sources, host, selected.contains(name))
                .read(request.environment());
        ServiceSpec spec = new ServiceSpec(
                name,
                process,
                LimitsReader.read(service, deploy.fields("resources"), declaration),
                service.field("sandbox")
                        .flatMap(field -> SandboxReader.read(field, declaration, sources))
                        .orElse(null),
                provisions(service, process, use, declaration, selected.contains(name)),
                bindIp.orElse(null),
                ports(service, declaration),
                new HealthCheckReader(service.fields("healthcheck"), declaration, sources, bindIp)
                        .read()
                        .orElse(null),
                PolicyReader.read(service, deploy, graph.dependencies(name, selected), graph.isJob(name)),
                declaration.values());
        if (!spec.ports().equals(spec.hostPorts())) {
            service.field("ports")
                    .ifPresent(
                            field -> field.warn("With private_network, nothing outside the service can reach these."));
        }
        if (spec.bindIp() != null
                && spec.has(SandboxSpec.Part.PRIVATE_NETWORK)
                && !InetAddress.ofLiteral(spec.bindIp()).isLoopbackAddress()) {
            service.refuse("bind_ip", "With private_network, the service has only loopback addresses.");
        }
        UnsupportedKeys.checkDeploy(deploy);
        deploy.rejectUnknown();
        UnsupportedKeys.checkService(service);
        if (service.rejectUnknown()
                && Stream.of("command", "image", "build", "use")
                        .allMatch(needed -> service.field(needed).isEmpty())) {
            key.error(Values.quote(name) + " has no command.");
        }
        if (use != null && service.field("command").isEmpty()) {
            key.error("Neither " + Values.quote(name) + " nor its catalogue entry has a command.");
        }
        return spec;
    }

    private Provisions provisions(
            Fields service,
            ProcessSpec process,
            @Nullable CatalogUse use,
            Declaration declaration,
            boolean isSelected) {
        service.field("config");
        if (service.field("use").isEmpty()) {
            service.refuse("config", "This fills in a catalogue entry, so it goes with 'use'.");
        }
        ConfigFile config = use == null ? null : use.file();
        if (config != null) {
            declaration.put("config", List.of(config.name(), config.text()));
        }
        Optional<Install> install = service.field("install")
                .filter(field -> !(field.node() instanceof Node.Scalar word
                        && Values.fold(word.text()).matches("false|no|off")))
                .map(field ->
                        new InstallReader(field.fields(), sources, host, isSelected).read(process.command(), secrets));
        return new Provisions(install.orElse(null), config, secrets.uses(service, declaration, isSelected));
    }

    private static String ownAddress(String text) {
        String address = Port.address(text);
        if (InetAddress.ofLiteral(address).isAnyLocalAddress()) {
            throw new InvalidValueException(
                    Values.quote(text) + " stands for every address. Name one, or leave bind_ip out.");
        }
        return address;
    }

    private static List<Port> ports(Fields service, Declaration declaration) {
        Set<Port> ports = new LinkedHashSet<>();
        for (Field item : service.items("ports")) {
            Optional<Port> port = item.node() instanceof Node.Mapping ? longPort(item) : item.as(Port::parse);
            port.ifPresent(ports::add);
            port.filter(found -> !found.onHost().equals(found.target()))
                    .ifPresent(found -> item.warn("A process binds the host's port itself. It must listen on "
                            + found.onHost() + ": nothing is forwarded to " + found.target() + "."));
        }
        if (!ports.isEmpty()) {
            declaration.put("ports", ports.stream().map(Port::toString).sorted().toList());
        }
        return List.copyOf(ports);
    }

    private static Optional<Port> longPort(Field item) {
        Fields fields = item.fields();
        Optional<Port.Range> target = fields.require("target", Port.Range::parse);
        Optional<Port.Range> published = fields.get("published", Port.Range::parse);
        Optional<String> hostIp = fields.get("host_ip", Port::address);
        Port.Protocol protocol = fields.get("protocol", text -> Values.keyword(text, Port.Protocol.class))
                .orElse(Port.Protocol.TCP);
        List.of("app_protocol", "mode", "name").forEach(key -> fields.ignore(key, "it has no meaning for a process."));
        fields.rejectUnknown();
        return target.flatMap(
                range -> item.attempt(() -> new Port(hostIp.orElse(null), published.orElse(null), range, protocol)));
    }
}
