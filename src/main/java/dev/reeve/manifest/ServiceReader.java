package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ConfigFile;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.Provisioning;
import dev.reeve.manifest.spec.ResourceLimits;
import dev.reeve.manifest.spec.RuntimeSpec;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.SupervisionPolicy;
import dev.reeve.manifest.text.YamlNode;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads one service into a spec. After a mistake the spec is only good for finding further mistakes. */
final class ServiceReader {

    private final ManifestOptions request;
    private final Dialect dialect;
    private final ManifestSources sources;
    private final ManifestHost host;
    private final ServiceGraph graph;
    private final Set<String> selected;
    private final SecretsReader secrets;
    private final ContainerReader containers;

    ServiceReader(
            ManifestOptions request,
            Dialect dialect,
            ManifestSources sources,
            ManifestHost host,
            ServiceGraph graph,
            Set<String> selected,
            SecretsReader secrets,
            ContainerReader containers) {
        this.containers = containers;
        this.secrets = secrets;
        this.request = request;
        this.dialect = dialect;
        this.sources = sources;
        this.host = host;
        this.graph = graph;
        this.selected = selected;
    }

    ServiceSpec read(String name, YamlField key, YamlFields service, @Nullable CatalogUse use) {
        DeclaredKeys declaration = new DeclaredKeys();
        YamlFields deploy = service.fields("deploy");
        boolean isSelected = selected.contains(name);
        boolean isContainer = ContainerReader.isContainer(service);
        // As in Compose, a service in an inactive profile may be incomplete.
        boolean lacksImage = dialect == Dialect.COMPOSE
                && isSelected
                && !isContainer
                && service.field("runtime").isEmpty();
        if (lacksImage) {
            key.error(
                    Values.quote(name)
                            + " has neither an image nor a build. In a Compose file, a service runs on the host only with 'runtime: process'.");
        }
        SupervisionPolicy policy =
                PolicyReader.read(service, deploy, graph.dependencies(name, selected), graph.isJob(name), dialect);
        Optional<String> bindIp = declaration.note("bind_ip", service.get("bind_ip", ServiceReader::ownAddress));
        ProcessReader reader = new ProcessReader(service, declaration, sources, host, isSelected);
        ProcessSpec process = isContainer
                ? reader.inContainer()
                : HostProcessReader.read(service, reader.onHost(request.environment()), declaration);
        RuntimeSpec runtime = isContainer
                ? containers.read(name, service, policy.replicas(), declaration, isSelected)
                : new RuntimeSpec.HostProcess();
        ResourceLimits limits = LimitsReader.read(service, deploy.fields("resources"), dialect, declaration);
        ServiceSpec spec = new ServiceSpec(
                name,
                process,
                runtime,
                runtime instanceof RuntimeSpec.Microvm(ContainerSpec container)
                        ? MicrovmRules.check(service, container, limits, policy.replicas())
                        : limits,
                service.field("sandbox")
                        .flatMap(field -> SandboxReader.read(field, declaration, sources))
                        .orElse(null),
                isContainer
                        ? new Provisioning(null, null, secrets.uses(service, true, declaration, isSelected))
                        : provisions(service, process, use, declaration, isSelected),
                bindIp.orElse(null),
                PortsReader.read(
                        service,
                        runtime instanceof RuntimeSpec.FromImage image ? image.container() : null,
                        declaration),
                new HealthCheckReader(service.fields("healthcheck"), declaration, sources, bindIp)
                        .read(isContainer)
                        .orElse(null),
                policy,
                declaration.values());
        if (spec.has(SandboxSpec.Part.PRIVATE_NETWORK) && !spec.ports().isEmpty()) {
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
        UnsupportedKeys.checkService(service, isContainer);
        if (service.rejectUnknown()
                && !lacksImage
                && Stream.of("command", "image", "build", "use")
                        .allMatch(needed -> service.field(needed).isEmpty())) {
            key.error(Values.quote(name) + " has no command and no image.");
        }
        if (use != null && service.field("command").isEmpty()) {
            key.error("Neither " + Values.quote(name) + " nor its catalogue entry has a command.");
        }
        return spec;
    }

    private Provisioning provisions(
            YamlFields service,
            ProcessSpec process,
            @Nullable CatalogUse use,
            DeclaredKeys declaration,
            boolean isSelected) {
        service.field("config");
        if (service.field("use").isEmpty()) {
            service.refuse("config", "This fills in a catalogue entry, so it goes with 'use'.");
        }
        ConfigFile config = use == null ? null : use.file();
        if (config != null) {
            declaration.put("config", List.of(config.name(), config.text()));
        }
        Optional<InstallSpec> install = service.field("install")
                .filter(field -> !(field.node() instanceof YamlNode.Scalar word
                        && Values.fold(word.text()).matches("false|no|off")))
                .map(field ->
                        new InstallReader(field.fields(), sources, host, isSelected).read(process.command(), secrets));
        return new Provisioning(install.orElse(null), config, secrets.uses(service, false, declaration, isSelected));
    }

    private static String ownAddress(String text) {
        String address = Port.address(text);
        if (InetAddress.ofLiteral(address).isAnyLocalAddress()) {
            throw new InvalidValueException(
                    Values.quote(text) + " stands for every address. Name one, or leave bind_ip out.");
        }
        return address;
    }
}
