package dev.reeve.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.AppArmorChoice;
import dev.reeve.manifest.spec.Capability;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.Privileges;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The part of a {@link ResolvedForm} that tells of containers, and of the volumes, networks and configs they use. */
final class ResolvedContainer {
    private final ResolvedForm volumes = new ResolvedForm();
    private final ResolvedForm networks = new ResolvedForm();
    private final ResolvedForm configs = new ResolvedForm();

    /** Call after all services. */
    void addResourcesTo(ResolvedForm top) {
        top.putUnlessEmpty("volumes", volumes.values())
                .putUnlessEmpty("networks", networks.values())
                .putUnlessEmpty("configs", configs.values());
    }

    static void addImageTo(ResolvedForm service, ContainerSpec container) {
        ImageSource image = container.image();
        service.put("image", image.reference().toString())
                .put("build", image.build() == null ? null : build(image.build()))
                .put("platform", Objects.toString(image.platform(), null))
                .put("pull_policy", image.pull().toString())
                .put("entrypoint", container.entrypoint())
                .put("command", container.command());
    }

    void addTo(ResolvedForm service, ServiceSpec spec) {
        ContainerSpec container = spec.requireContainer();
        service.putUnlessEmpty(
                        "volumes",
                        container.mounts().stream()
                                .flatMap(mount -> volume(mount).stream())
                                .toList())
                .putUnlessEmpty(
                        "tmpfs",
                        container.mounts().stream()
                                .flatMap(mount -> mount instanceof Mount.Tmpfs(String target, List<String> options)
                                        ? Stream.of(target + (options.isEmpty() ? "" : ":" + String.join(",", options)))
                                        : Stream.empty())
                                .toList())
                .putUnlessEmpty(
                        "configs",
                        container.configs().stream().map(this::config).toList())
                .putUnlessEmpty("labels", container.labels())
                .putIfSet("init", container.init())
                .putIfSet("stdin_open", container.openInput());
        addPrivileges(service, container.privileges(), AppArmorChoice.isDeclaredUnconfined(spec));
        addNetworking(service, container.networking());
    }

    private static ResolvedForm build(ImageSource.Build build) {
        ResolvedForm form = new ResolvedForm()
                .put("context", build.context())
                .put("dockerfile", build.inline() == null ? build.dockerfile() : null)
                .put("dockerfile_inline", build.inline())
                .put("target", build.target())
                .putUnlessEmpty("args", build.args())
                .putUnlessEmpty("additional_contexts", build.contexts());
        List<String> labels = new ArrayList<>();
        for (String option : build.options()) {
            String[] parts = option.split("=", 2);
            switch (parts[0]) {
                case "--label" -> labels.add(parts[1]);
                case "--pull-always" -> form.put("pull", true);
                default -> form.put(parts[0].substring(2).replace('-', '_'), parts.length == 2 ? parts[1] : true);
            }
        }
        return form.putUnlessEmpty("labels", labels);
    }

    private Optional<Map<String, Object>> volume(Mount mount) {
        return switch (mount) {
            case Mount.Tmpfs _ -> Optional.empty();
            case Mount.Bind bind ->
                Optional.of(entry("bind", bind.source(), bind.target(), bind.readOnly())
                        .put("bind", Map.of("create_host_path", bind.create()))
                        .values());
            case Mount.Volume volume -> {
                Mount.Named source = volume.source();
                if (source != null) {
                    volumes.put(
                            source.key(),
                            new ResolvedForm()
                                    .put("name", source.name())
                                    .putIfSet("external", source.external())
                                    .put(
                                            "driver_opts",
                                            volume.size() == null
                                                    ? null
                                                    : Map.of(
                                                            "size",
                                                            volume.size().toString())));
                }
                yield Optional.of(
                        entry("volume", source == null ? null : source.key(), volume.target(), volume.readOnly())
                                .put("volume", volume.copy() ? null : Map.of("nocopy", true))
                                .values());
            }
        };
    }

    private static ResolvedForm entry(String type, @Nullable String source, String target, boolean readOnly) {
        return new ResolvedForm()
                .put("type", type)
                .put("source", source)
                .put("target", target)
                .putIfSet("read_only", readOnly);
    }

    private Map<String, Object> config(ContainerSpec.Config config) {
        configs.put(
                config.name(), Map.of("content", new String(Base64.getDecoder().decode(config.base64()), UTF_8)));
        return new ResolvedForm()
                .put("source", config.name())
                .put("target", config.target())
                .put("uid", config.uid())
                .put("gid", config.gid())
                .put("mode", String.format(Locale.ROOT, "%04o", config.mode()))
                .values();
    }

    private static void addPrivileges(ResolvedForm service, Privileges privileges, boolean unconfined) {
        List<Capability> held = privileges.privileged() ? Capability.OF_CONTAINERS : privileges.capabilities();
        List<String> security = new ArrayList<>();
        if (privileges.noNewPrivileges()) {
            security.add("no-new-privileges=true");
        }
        if (!privileges.seccomp() && !privileges.privileged()) {
            security.add("seccomp=unconfined");
        }
        if (privileges.apparmorProfile() != null || unconfined) {
            security.add(
                    AppArmorChoice.OPTION + Objects.toString(privileges.apparmorProfile(), AppArmorChoice.UNCONFINED));
        }
        service.putIfSet("privileged", privileges.privileged())
                .putUnlessEmpty("cap_add", without(held, Capability.OF_CONTAINERS))
                .putUnlessEmpty("cap_drop", without(Capability.OF_CONTAINERS, held))
                .putUnlessEmpty("group_add", privileges.groups())
                .putIfSet("read_only", privileges.readOnly())
                .putUnlessEmpty("security_opt", security)
                .putUnlessEmpty(
                        "devices",
                        privileges.devices().stream()
                                .map(device -> device.source() + ":" + device.target())
                                .toList())
                .putUnlessEmpty("sysctls", privileges.sysctls())
                .put("shm_size", privileges.shmSize().toString())
                .put("oom_score_adj", privileges.oomScore());
        privileges.shared().forEach(key -> service.put(key, "host"));
    }

    private static List<String> without(List<Capability> some, List<Capability> others) {
        return some.stream()
                .filter(each -> !others.contains(each))
                .map(Capability::toString)
                .toList();
    }

    private void addNetworking(ResolvedForm service, Networking networking) {
        ResolvedForm memberships = new ResolvedForm();
        List<String> keys = networking.memberships().stream()
                .map(Networking.Membership::key)
                .toList();
        boolean ranked = !keys.equals(keys.stream().sorted().toList());
        for (Networking.Membership member : networking.memberships()) {
            networks.put(member.key(), network(member.network()));
            memberships.put(
                    member.key(),
                    new ResolvedForm()
                            .putUnlessEmpty("aliases", member.aliases())
                            .put("ipv4_address", member.address())
                            .put("mac_address", member.mac())
                            .put("priority", ranked ? keys.size() - keys.indexOf(member.key()) : null));
        }
        service.put(
                        "network_mode",
                        switch (networking.mode()) {
                            case NETWORKS -> null;
                            case HOST, NONE -> Values.name(networking.mode());
                            case SERVICE -> NetworkingReader.SERVICE + networking.sharedWith();
                        })
                .putUnlessEmpty("networks", memberships.values())
                .put("container_name", networking.name())
                .put("hostname", networking.hostname())
                .put("domainname", networking.domain())
                .putUnlessEmpty("extra_hosts", networking.extraHosts())
                .putUnlessEmpty(
                        "links",
                        networking.links().entrySet().stream()
                                .map(link -> link.getValue() + ":" + link.getKey())
                                .toList())
                .putUnlessEmpty("dns", networking.dns().servers())
                .putUnlessEmpty("dns_search", networking.dns().search())
                .putUnlessEmpty("dns_opt", networking.dns().options())
                .putUnlessEmpty("expose", networking.exposed())
                .putUnlessEmpty(
                        "network_allow",
                        networking.allowed().stream().map(Object::toString).toList());
    }

    private static ResolvedForm network(NetworkSpec network) {
        Map<String, String> reserved = new TreeMap<>();
        network.reserved().forEach(address -> reserved.put("host" + (reserved.size() + 1), address));
        ResolvedForm pool = new ResolvedForm()
                .put("subnet", Objects.toString(network.subnet(), null))
                .put("ip_range", Objects.toString(network.range(), null))
                .put("gateway", network.gateway())
                .putUnlessEmpty("aux_addresses", reserved);
        return new ResolvedForm()
                .put("name", network.name())
                .putIfSet("external", network.external())
                .putIfSet("internal", network.internal())
                .put("driver", network.parent() == null ? null : "macvlan")
                .putUnlessEmpty(
                        "driver_opts",
                        new ResolvedForm()
                                .put("parent", network.parent())
                                .put(NetworksReader.MTU, network.mtu() == 0 ? null : network.mtu())
                                .values())
                .put("ipam", network.subnet() == null ? null : Map.of("config", List.of(pool.values())));
    }
}
