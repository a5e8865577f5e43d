package dev.reeve.manifest;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Backoff;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.HealthCheck;
import dev.reeve.manifest.spec.Placement;
import dev.reeve.manifest.spec.Probe;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.SupervisionPolicy;
import dev.reeve.manifest.spec.UpdatePolicy;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A project as a manifest again, with every variable, file, alias and default resolved. */
public final class ResolvedForm {
    private final Map<String, Object> values = new LinkedHashMap<>();

    ResolvedForm() {}

    /** A tree of maps, lists, strings, numbers and booleans. */
    public static Map<String, Object> of(Project project) {
        ResolvedForm services = new ResolvedForm();
        ResolvedContainer containers = new ResolvedContainer();
        for (ServiceSpec spec : project.services()) {
            ResolvedForm service = service(spec);
            if (spec.usesImage()) {
                containers.addTo(service, spec);
            }
            ResolvedProvisions.addTo(service, spec, project.uses().get(spec.name()));
            services.put(spec.name(), service.put("gateway", ResolvedRouting.gateway(project.routing(), spec.name())));
        }
        ResolvedForm top = new ResolvedForm()
                .put("name", project.name())
                .put("services", services)
                .putUnlessEmpty("routes", ResolvedRouting.routes(project))
                .putUnlessEmpty("secrets", ResolvedProvisions.secrets(project));
        containers.addResourcesTo(top);
        return top.values;
    }

    private static ResolvedForm service(ServiceSpec spec) {
        ProcessSpec process = spec.process();
        SupervisionPolicy policy = spec.policy();
        Backoff backoff = policy.backoff();
        ResolvedForm ulimits = new ResolvedForm();
        process.ulimits()
                .forEach(limit -> ulimits.put(
                        Values.name(limit.resource()),
                        new ResolvedForm().put("soft", limit.soft()).put("hard", limit.hard())));
        ResolvedForm dependencies = new ResolvedForm();
        policy.dependsOn()
                .forEach(dependency -> dependencies.put(
                        dependency.service(),
                        new ResolvedForm()
                                .put("condition", Values.name(dependency.condition()))
                                .put("required", dependency.required())
                                .put("restart", dependency.restart())));
        ResolvedForm service = new ResolvedForm().put("runtime", spec.runtime().name());
        if (spec.usesImage()) {
            ResolvedContainer.addImageTo(service, spec.requireContainer());
        } else {
            service.put(
                    "command",
                    process.command() instanceof CommandLine.Shell(String script)
                            ? script
                            : process.command().arguments());
        }
        boolean imageHasSay = spec.usesImage();
        return service.put("working_dir", process.workingDir().isEmpty() ? null : process.workingDir())
                .put("user", process.user())
                .putUnlessEmpty("environment", process.environment())
                .put("tty", process.tty())
                .put("bind_ip", spec.bindIp())
                .put("mem_limit", Objects.toString(spec.limits().memory(), null))
                .put("mem_reservation", reservation(spec))
                .put("cpus", spec.limits().cpus())
                .put("cpu_shares", spec.limits().cpuShares())
                .put("pids_limit", spec.limits().pids())
                .put(
                        "ports",
                        spec.ports().isEmpty()
                                ? null
                                : spec.ports().stream().map(Port::toString).toList())
                .putUnlessEmpty("ulimits", ulimits.values)
                .putUnlessEmpty("depends_on", dependencies.values)
                .put("healthcheck", healthCheck(spec))
                .put("scale", policy.replicas())
                .put("deploy", policy.update() == null ? null : deploy(policy.update()))
                .putUnlessEmpty("placement", placement(policy.placement()))
                .put("restart", policy.restart().toString())
                .put(
                        "rerun",
                        policy.restart().afterSuccess()
                                ? null
                                : Values.name(policy.restart().rerun()))
                .put(
                        "backoff",
                        new ResolvedForm()
                                .put("initial", backoff.initial())
                                .put("max", backoff.max())
                                .put("multiplier", backoff.multiplier())
                                .put("reset_after", backoff.resetAfter()))
                .put("autostart", policy.autostart())
                .put("start_timeout", policy.startTimeoutSet() ? spec.readinessLimit() : null)
                .put(
                        "stop_signal",
                        imageHasSay && !spec.declared().containsKey("stop_signal")
                                ? null
                                : process.stopSignal().toString())
                .put("stop_grace_period", process.stopGracePeriod())
                .put(
                        "logging",
                        new ResolvedForm()
                                .put(
                                        "options",
                                        new ResolvedForm()
                                                .put(
                                                        "max-size",
                                                        process.logging()
                                                                .fileSize()
                                                                .toString())
                                                .put(
                                                        "max-file",
                                                        process.logging().files())));
    }

    /** Beside every limit, since its default depends on the name of the file. */
    private static @Nullable String reservation(ServiceSpec spec) {
        long bytes = spec.limits().reservedBytes();
        if (spec.isMicrovm() || (bytes == 0 && spec.limits().memory() == null)) {
            return null;
        }
        return bytes == 0 ? "0" : new ByteSize(bytes).toString();
    }

    private static Map<String, Object> placement(Placement placement) {
        return new ResolvedForm()
                .putUnlessEmpty(
                        "constraints",
                        placement.constraints().stream().map(Object::toString).toList())
                .put("max_replicas_per_node", placement.maxPerNode() == 0 ? null : placement.maxPerNode())
                .put("on_lost", placement.onLost() == null ? null : Values.name(placement.onLost()))
                .values;
    }

    private static ResolvedForm deploy(UpdatePolicy update) {
        return new ResolvedForm()
                .put(
                        "update_config",
                        new ResolvedForm()
                                .put("parallelism", update.parallelism())
                                .put("monitor", update.monitor())
                                .put("delay", update.delay())
                                .put("failure_action", Values.name(update.failureAction())));
    }

    private static @Nullable ResolvedForm healthCheck(ServiceSpec spec) {
        HealthCheck check = spec.healthCheck();
        if (check == null) {
            return spec.usesImage() && spec.declared().containsKey("healthcheck.disable")
                    ? new ResolvedForm().put("disable", true)
                    : null;
        }
        ResolvedForm form = probe(check.probe())
                .put("interval", check.interval())
                .put("timeout", check.timeout())
                .put("retries", check.retries())
                .put("start_period", check.startPeriod())
                .put("start_interval", check.startInterval())
                .put("restart", restart(spec));
        if (check.probe().equals(HealthCheck.OF_IMAGE.probe())) {
            form.values.keySet().removeIf(key -> !spec.declared().containsKey("healthcheck." + key));
        }
        return form;
    }

    /** Null where leaving the key out means the same. Its default is neither true nor false. */
    private static @Nullable Boolean restart(ServiceSpec spec) {
        boolean restarts = spec.restartsWhenUnhealthy(true);
        return (restarts && !spec.declared().containsKey("healthcheck.restart")) ? null : restarts;
    }

    private static ResolvedForm probe(Probe probe) {
        ResolvedForm form = new ResolvedForm();
        return switch (probe) {
            case Probe.Run(CommandLine.Shell shell) -> form.put("test", List.of("CMD-SHELL", shell.script()));
            case Probe.Run(CommandLine.Exec exec) ->
                form.put(
                        "test",
                        Stream.concat(Stream.of("CMD"), exec.arguments().stream())
                                .toList());
            case Probe.Tcp tcp -> form.put("tcp", tcp.endpoint().toString());
            case Probe.Socks5 socks5 -> form.put("socks5", socks5.endpoint().toString());
            case Probe.Http http ->
                form.put("http", http.url().toString())
                        .put(
                                "status",
                                http.status().stream()
                                        .map(Probe.StatusRange::toString)
                                        .toList())
                        .putTrust(http.trust());
            case Probe.AdGuard adguard ->
                form.put("adguard", adguard.url().toString()).putTrust(adguard.trust());
        };
    }

    private ResolvedForm putTrust(Probe.Trust trust) {
        return put("ca_file", trust.caFile()).put("insecure", trust.insecure());
    }

    Map<String, Object> values() {
        return values;
    }

    ResolvedForm putUnlessEmpty(String key, List<?> list) {
        return list.isEmpty() ? this : put(key, list);
    }

    ResolvedForm putUnlessEmpty(String key, Map<String, ? extends @Nullable Object> map) {
        return map.isEmpty() ? this : put(key, map);
    }

    ResolvedForm putIfSet(String key, boolean flag) {
        return flag ? put(key, true) : this;
    }

    ResolvedForm put(String key, @Nullable Object value) {
        switch (value) {
            case null -> {}
            case ResolvedForm nested -> values.put(key, nested.values);
            case Duration duration -> values.put(key, Durations.format(duration));
            default -> values.put(key, value);
        }
        return this;
    }
}
