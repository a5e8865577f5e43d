package dev.reeve.manifest;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.Provisioning;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The part of a {@link ResolvedForm} that tells of host processes, sandboxes, installs, the catalogue and secrets. */
final class ResolvedProvisions {
    private ResolvedProvisions() {}

    static void addTo(ResolvedForm service, ServiceSpec spec, @Nullable CatalogUse use) {
        if (use != null) {
            // Each stands unless the service has a value below, and keeps the entry's own from coming back.
            service.put("use", use.entry())
                    .putUnlessEmpty("config", use.config())
                    .put(
                            "x-rendered-config",
                            use.file() == null ? null : use.file().text())
                    .put("install", false)
                    .put("sandbox", false)
                    .put("mem_limit", spec.limits().memory() == null ? 0 : null)
                    .put("ports", spec.ports().isEmpty() ? List.of() : null)
                    .put("healthcheck", spec.healthCheck() == null ? Map.of("disable", true) : null);
        }
        service.putIfSet("stdin_open", spec.process().keepsInputOpen())
                .putIfSet("stop_as_group", spec.process().stopAsGroup());
        Provisioning provisions = spec.provisions();
        service.put("sandbox", spec.sandbox() == null ? null : sandbox(spec.sandbox()))
                .put("install", provisions.install() == null ? null : install(provisions.install()))
                .putUnlessEmpty(
                        "secrets",
                        provisions.secrets().stream()
                                .map(ResolvedProvisions::use)
                                .toList());
    }

    /** Never their values. */
    static Map<String, Object> secrets(Project project) {
        ResolvedForm secrets = new ResolvedForm();
        project.secrets()
                .forEach((name, source) -> secrets.put(
                        name,
                        SecretSource.isExternal(source.stored())
                                ? new ResolvedForm().put("external", true).put("name", source.stored())
                                : new ResolvedForm().put("file", source.file()).put("environment", source.variable())));
        return secrets.values();
    }

    private static Map<String, Object> use(SecretUse use) {
        return new ResolvedForm()
                .put("source", use.name())
                .put("target", use.target())
                .put("uid", use.uid())
                .put("gid", use.gid())
                .put("mode", String.format(Locale.ROOT, "%04o", use.mode()))
                .values();
    }

    private static ResolvedForm sandbox(SandboxSpec sandbox) {
        ResolvedForm form = new ResolvedForm();
        for (SandboxSpec.Part part : SandboxSpec.Part.values()) {
            form.put(Values.name(part), sandbox.has(part));
        }
        return form.putUnlessEmpty(
                        "keep_capabilities",
                        sandbox.keptCapabilities().stream()
                                .map(Object::toString)
                                .toList())
                .putUnlessEmpty("writable", sandbox.writable());
    }

    static ResolvedForm install(InstallSpec install) {
        InstallSpec.Release release = install.release();
        InstallSpec.Proof proof = install.proof();
        return new ResolvedForm()
                .put("github", release == null ? null : release.repository())
                .put("api", release == null ? null : release.api().toString())
                .put("version", install.version())
                .put(release == null ? "url" : "asset", byArchitecture(install.files()))
                .put("sha256", byArchitecture(proof.sha256()))
                .put("checksums", proof.checksums())
                .put("signature", proof.signature())
                .put("checksums_signature", proof.checksumsSignature())
                .put("key", proof.key() == null ? null : proof.key().path())
                .put("token_secret", install.token())
                .put("program", install.program())
                .put("max_size", install.maxSize().toString());
    }

    private static @Nullable Object byArchitecture(Map<String, String> values) {
        return values.isEmpty() || values.containsKey(InstallSpec.ANY) ? values.get(InstallSpec.ANY) : values;
    }
}
