package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.scalar;
import static dev.reeve.manifest.schema.ValueType.section;
import static dev.reeve.manifest.schema.ValueType.text;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Runtimes;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.manifest.spec.PullPolicy;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;
import java.util.Optional;

/** The keys that choose a service's runtime and its image. */
public final class ImageKeys {
    private static final List<String> RUNTIMES =
            List.of(ServiceSpec.PROCESS, ServiceSpec.CONTAINER, ServiceSpec.MICROVM);
    private static final String OCI_RUNTIME = "runc|crun|io\\.containerd\\.runc\\.v2";
    private static final ValueType<String> RUNTIME_NAME = text(ImageKeys::parseRuntime)
            .withSchema(SchemaNode.keywords(RUNTIMES).or(SchemaNode.pattern("^(" + OCI_RUNTIME + ")$")));
    private static final ValueType<PullPolicy> PULL =
            scalar(SchemaNode.keywords(PullPolicy.KEYWORDS).or(SchemaNode.pattern("^every_")), PullPolicy::parse);

    static final KeySet<ServiceSpec> KEYS = new KeySet<>("service");
    public static final Key<String> RUNTIME = KEYS.key("runtime", RUNTIME_NAME)
            .doc(
                    "What runs the service. Default: container if it has an image, and otherwise process. In a Compose file, a process must set this key.")
            .resolvedBy((written, service) -> Optional.ofNullable(
                            service.usesImage() ? service.context().runtime() : null)
                    .or(() -> written))
            .restarts(runtime -> runtime.equals(ServiceSpec.MICROVM) ? runtime : null)
            .prints(spec -> spec.runtime().name());
    static final Key<ImageReference> IMAGE = KEYS.key("image", text(ImageReference::parse))
            .doc("Runs the service from this image.")
            .resolvedBy((written, service) -> written.or(() -> Optional.of(ImageSource.defaultName(
                    service.context().project(), service.context().service()))))
            .restarts()
            .prints(spec -> spec.usesImage() ? image(spec).reference() : null);
    public static final Key<Section> BUILD = KEYS.key(
                    "build", section(BuildKeys.KEYS).withSchema(SchemaNode.TEXT.or(SchemaNode.of(BuildKeys.KEYS))))
            .doc("Builds the image, from a directory or with these options.")
            .restartsWhenPinChanges()
            .prints(spec -> spec.usesImage() ? BuildKeys.KEYS.print(image(spec).build()) : null);
    static final Key<Platform> PLATFORM = KEYS.key("platform", text(Platform::parse))
            .doc("The image's platform, such as linux/amd64.")
            .onlyFor(Runtimes.IMAGE)
            .restarts()
            .prints(spec -> image(spec).platform());
    static final Key<PullPolicy> PULL_POLICY = KEYS.key("pull_policy", PULL)
            .doc("When Reeve checks the registry for the image. Also accepts every_DURATION.")
            .onlyFor(Runtimes.IMAGE_ELSE_IGNORED)
            .restartsWhenPinChanges()
            .prints(spec -> image(spec).pull());
    static final Key<CommandLine> ENTRYPOINT = KEYS.key("entrypoint", Commands.ARGUMENTS)
            .doc("Replaces the image's entrypoint.")
            .onlyFor(Runtimes.image(
                    "A process has no image, so it has no entrypoint. Put the whole command in 'command'."))
            .restarts()
            .printsEvenIfEmpty(spec -> spec.requireContainer().entrypoint());

    private ImageKeys() {}

    public static boolean hasImage(Section service) {
        return service.has(IMAGE) || service.has(BUILD);
    }

    static boolean isMicrovm(Section service) {
        return service.is(RUNTIME, ServiceSpec.MICROVM);
    }

    static ImageSource read(Section service) {
        ImageReference reference = service.value(IMAGE);
        ImageSource.Build build = service.has(BUILD) ? BuildKeys.read(service.value(BUILD)) : null;
        PullPolicy pull = service.get(PULL_POLICY).orElse(PullPolicy.MISSING);
        if (pull.mode() == PullPolicy.Mode.BUILD && build == null) {
            service.refuse(PULL_POLICY, "The service has no 'build' key.");
        }
        if (reference.digest() != null) {
            service.refuse(BUILD, "A built image cannot have a digest in its name.");
        }
        return new ImageSource(reference, service.orNull(PLATFORM), pull, build);
    }

    private static ImageSource image(ServiceSpec spec) {
        return spec.requireContainer().image();
    }

    private static String parseRuntime(String text, Section service) {
        String folded = Values.normalize(text);
        Values.rejectIf(folded.matches(".*(wasm|\\.spin\\.).*"), Platform.NO_WEBASSEMBLY);
        String runtime = folded.matches(OCI_RUNTIME) ? ServiceSpec.CONTAINER : Values.keyword(text, RUNTIMES);
        if (runtime.equals(ServiceSpec.PROCESS)) {
            Values.rejectIf(hasImage(service), "A process runs no image. Remove image and build, or this key.");
        } else {
            Values.rejectIf(!hasImage(service), "A " + runtime + " needs an image, or a build that makes one.");
        }
        return runtime;
    }
}
