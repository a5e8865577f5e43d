package dev.reeve.manifest;

import dev.reeve.manifest.spec.Backoff;
import dev.reeve.manifest.spec.Durations;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Policy;
import dev.reeve.manifest.spec.Port;
import dev.reeve.manifest.spec.RestartPolicy;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Values;
import dev.reeve.manifest.text.Node;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Reads one service into a spec. After a mistake the spec is only good for finding further mistakes. */
final class ServiceReader {
    static final int MAX_INSTANCES = 10_000;

    private static final Duration DEFAULT_START_TIMEOUT = Duration.ofSeconds(60);
    private static final int MAX_MULTIPLIER = 100;

    private final Request request;
    private final Sources sources;
    private final Host host;
    private final ServiceGraph graph;
    private final Set<String> selected;

    ServiceReader(Request request, Sources sources, Host host, ServiceGraph graph, Set<String> selected) {
        this.request = request;
        this.sources = sources;
        this.host = host;
        this.graph = graph;
        this.selected = selected;
    }

    ServiceSpec read(String name, Field key, Fields service) {
        Declaration declaration = new Declaration();
        Fields deploy = service.fields("deploy");
        Optional<String> bindIp = declaration.note("bind_ip", service.get("bind_ip", ServiceReader::ownAddress));
        ServiceSpec spec = new ServiceSpec(
                name,
                new ProcessReader(service, declaration, sources, host, selected.contains(name))
                        .read(request.environment()),
                LimitsReader.read(service, deploy.fields("resources"), declaration),
                bindIp.orElse(null),
                ports(service, declaration),
                new HealthCheckReader(service.fields("healthcheck"), declaration, sources, bindIp)
                        .read()
                        .orElse(null),
                policy(name, service, deploy),
                declaration.values());
        UnsupportedKeys.checkDeploy(deploy);
        deploy.rejectUnknown();
        UnsupportedKeys.checkService(service);
        if (service.rejectUnknown()
                && Stream.of("command", "image", "build")
                        .allMatch(needed -> service.field(needed).isEmpty())) {
            key.error(Values.quote(name) + " has no command.");
        }
        return spec;
    }

    private static String ownAddress(String text) {
        String address = Port.address(text);
        if (InetAddress.ofLiteral(address).isAnyLocalAddress()) {
            throw new InvalidValueException(
                    Values.quote(text) + " stands for every address. Name one, or leave bind_ip out.");
        }
        return address;
    }

    private Policy policy(String name, Fields service, Fields deploy) {
        boolean job = graph.isJob(name);
        return new Policy(
                replicas(service, deploy),
                graph.dependencies(name, selected),
                service.get("restart", RestartPolicy::parse)
                        .orElse(job ? RestartPolicy.JOB_DEFAULT : RestartPolicy.SERVICE_DEFAULT),
                backoff(service.fields("backoff")),
                service.get("start_timeout", Durations::parsePositive).orElse(DEFAULT_START_TIMEOUT),
                service.get("autostart", Values::bool).orElse(true),
                job);
    }

    private static int replicas(Fields service, Fields deploy) {
        Optional<Integer> scale = service.get("scale", text -> Values.integer(text, 0, MAX_INSTANCES));
        Optional<Integer> replicas = deploy.get("replicas", text -> Values.integer(text, 0, MAX_INSTANCES));
        if (scale.isPresent() && replicas.isPresent() && !scale.equals(replicas)) {
            service.refuse("scale", "This differs from deploy.replicas. Keep one of the two.");
        }
        return scale.or(() -> replicas).orElse(1);
    }

    private static Backoff backoff(Fields fields) {
        Optional<Duration> initial = fields.get("initial", Durations::parse);
        Optional<Duration> max = fields.get("max", Durations::parse);
        if (initial.isPresent() && max.isPresent() && initial.get().compareTo(max.get()) > 0) {
            fields.refuse("max", "This is shorter than the initial wait.");
        }
        Backoff backoff = new Backoff(
                initial.orElse(Collections.min(List.of(Backoff.DEFAULT.initial(), max.orElse(Backoff.DEFAULT.max())))),
                max.orElse(Collections.max(List.of(Backoff.DEFAULT.max(), initial.orElse(Duration.ZERO)))),
                fields.get("multiplier", text -> Values.decimal(text, 1, MAX_MULTIPLIER))
                        .orElse(Backoff.DEFAULT.multiplier()),
                fields.get("reset_after", Durations::parse).orElse(Backoff.DEFAULT.resetAfter()));
        fields.rejectUnknown();
        return backoff;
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
