package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ShellWords;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.RuntimeSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.YamlNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads the keys of a service that runs from an image. */
final class ContainerReader {
    private final String project;
    private final @Nullable String runtime;
    private final ManifestSources sources;
    private final MountsReader mounts;
    private final ConfigsReader configs;
    private final NetworksReader networks;

    /** {@code runtime} stands for every service's own; null to follow those. */
    ContainerReader(
            String project, YamlFields top, ManifestSources sources, ManifestHost host, @Nullable String runtime) {
        this.runtime =
                runtime == null ? null : Values.keyword(runtime, List.of(ServiceSpec.CONTAINER, ServiceSpec.MICROVM));
        this.project = project;
        this.sources = sources;
        this.mounts = new MountsReader(new TopLevelResources("volume", project, top), sources);
        this.configs = new ConfigsReader(new TopLevelResources("config", project, top), sources, host);
        this.networks = new NetworksReader(new TopLevelResources("network", project, top));
    }

    /** Whether the service is one. Reports a {@code runtime} that it cannot have. */
    static boolean isContainer(YamlFields service) {
        boolean hasImage =
                service.field("image").isPresent() || service.field("build").isPresent();
        service.field("runtime").ifPresent(field -> field.as(text -> checkRuntime(text, hasImage)));
        return hasImage;
    }

    private static String checkRuntime(String text, boolean hasImage) {
        if (Values.fold(text).matches(".*(wasm|\\.spin\\.).*")) {
            throw new InvalidValueException(
                    "Reeve has no WebAssembly runtime. Build the service as a Linux image, or run it elsewhere.");
        }
        String runtime = Values.fold(text).matches("runc|crun|io\\.containerd\\.runc\\.v2")
                ? "container"
                : Values.keyword(text, List.of("process", "container", "microvm"));
        if (runtime.equals("process") == hasImage) {
            throw new InvalidValueException(
                    hasImage
                            ? "A process runs no image. Remove image and build, or this key."
                            : "A " + runtime + " needs an image, or a build that makes one.");
        }
        return runtime;
    }

    RuntimeSpec.FromImage read(
            String name, YamlFields service, int replicas, DeclaredKeys declaration, boolean selected) {
        Networking networking = new NetworkingReader(service, networks, declaration).read(name, replicas);
        Map<String, String> labels = service.texts("labels");
        labels.forEach((key, value) -> declaration.put("labels." + key, value));
        boolean microvm = ServiceSpec.MICROVM.equals(
                runtime != null
                        ? runtime
                        : service.field("runtime").map(YamlField::node).orElse(null) instanceof YamlNode.Scalar word
                                ? Values.fold(word.text())
                                : "");
        if (microvm) {
            declaration.put("runtime", ServiceSpec.MICROVM);
        }
        List<Mount> all = mounts.read(service, declaration);
        if (!microvm && all.stream().anyMatch(mount -> mount instanceof Mount.Volume volume && volume.size() != null)) {
            service.field("volumes").ifPresent(field -> field.warn("A volume's size holds only in a microVM."));
        }
        ContainerSpec container = new ContainerSpec(
                ImageReader.read(project, name, service, sources, declaration),
                words(service, "entrypoint", declaration),
                words(service, "command", declaration),
                all,
                configs.read(service, declaration, selected),
                PrivilegesReader.read(service, networking.mode(), microvm, declaration),
                networking,
                declaration.note("init", service.get("init", Values::bool)).orElse(false),
                declaration
                        .note("stdin_open", service.get("stdin_open", Values::bool))
                        .orElse(false),
                labels,
                null);
        return microvm ? new RuntimeSpec.Microvm(container) : new RuntimeSpec.Container(container);
    }

    private static @Nullable List<String> words(YamlFields service, String key, DeclaredKeys declaration) {
        Optional<List<String>> words = service.field(key)
                .flatMap(field -> field.node() instanceof YamlNode.Sequence
                        ? Optional.of(field.each(ProcessReader::passable))
                        : field.as(text -> ShellWords.split(ProcessReader.passable(text))));
        words.ifPresent(found -> declaration.put(key, new CommandLine.Exec(found)));
        return words.orElse(null);
    }
}
