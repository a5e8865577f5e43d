package dev.reeve.host.image;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.ImageOptions;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.base.value.Values;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.AgentSettings;
import dev.reeve.manifest.spec.ImageDefaults;
import dev.reeve.manifest.spec.ImagePin;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.manifest.spec.PullPolicy;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One command's dealings with images. None that it has touched is removed before it is closed. */
public final class ImageSession implements AutoCloseable {

    /** An image that is ready to run. {@code cached} is whether it was there already. */
    public record Ready(ImagePin pin, ImageDefaults defaults, boolean cached) {}

    private final ImageStore store;
    private final ImageImporter importer;
    private final UserNamespace userNamespace;
    private final AgentSettings settings;
    private final ImageOptions options;
    private final ImageStore.Hold hold;
    private final Set<ImageReference> built = ConcurrentHashMap.newKeySet();

    ImageSession(
            ImageStore store,
            ImageImporter importer,
            UserNamespace userNamespace,
            AgentSettings settings,
            ImageOptions options) {
        this.store = store;
        this.importer = importer;
        this.userNamespace = userNamespace;
        this.settings = settings;
        this.options = options;
        this.hold = store.hold();
    }

    /** The caller's variables. */
    public Map<String, String> environment() {
        return options.environment();
    }

    /** Whether the caller asked for all that is newer. */
    public boolean pullsAlways() {
        return PullPolicy.ALWAYS.equals(options.pull());
    }

    /** What is there now, with nothing fetched or changed. */
    public Optional<Ready> lookUp(ImageSource source, @Nullable String builtFor) throws IOException {
        Optional<StoredImage> found = find(source, builtFor).filter(importer::hasAllBlobs);
        return found.isEmpty() ? Optional.empty() : Optional.of(ready(found.get(), source.reference(), found));
    }

    /**
     * What {@link #obtain} would come to for an image that is not built, if that is here already. It asks the registry
     * about a tag where {@code obtain} would, and changes nothing.
     */
    public Optional<Ready> preview(ImageSource source, DownloadListener listener)
            throws IOException, InterruptedException {
        ImageReference reference = source.reference();
        Optional<StoredImage> found = find(source, null).filter(importer::hasAllBlobs);
        Optional<StoredImage> next = found;
        if (found.isPresent() && isStale(found.get(), reference, policyFor(source))) {
            ImagePull.Target target = pulling(listener).resolve(reference, platformOf(source), hold);
            if (!target.id().equals(found.get().id())) {
                listener.note(reference + " has moved to " + target.digest() + ", which a dry run does not pull");
                next = store.find(image -> image.id().equals(target.id()), hold).filter(importer::hasAllBlobs);
            }
        }
        return next.isEmpty() ? Optional.empty() : Optional.of(ready(next.get(), reference, found));
    }

    /** Whether {@link #obtain} would build it now. */
    public boolean wouldBuild(ImageSource source, @Nullable String builtFor, Map<String, Ready> bases)
            throws IOException {
        return needsBuild(source, find(source, builtFor).filter(importer::hasAllBlobs), policyFor(source), bases);
    }

    private PullPolicy policyFor(ImageSource source) {
        boolean isLocal = source.pull().mode() == PullPolicy.Mode.NEVER || built.contains(source.reference());
        return isLocal ? PullPolicy.NEVER : requireNonNullElse(options.pull(), source.pull());
    }

    private boolean needsBuild(
            ImageSource source, Optional<StoredImage> found, PullPolicy policy, Map<String, Ready> bases)
            throws IOException {
        // A machine that was given the manifest without the sources runs what was pushed.
        boolean hasSources = source.build() != null
                && (!source.build().context().startsWith("/")
                        || Files.exists(MountGuard.check(Path.of(source.build().context())))
                        || !source.reference().toString().contains("/")
                        || options.build());
        return hasSources
                && (found.isEmpty()
                        || options.build()
                        || source.pull().mode() == PullPolicy.Mode.BUILD
                        || isStale(found.get(), source.reference(), policy)
                        || hasNewerBase(found.get().name(source.reference()).orElseThrow(), bases));
    }

    /** Without a record of a base, as for an image of an earlier release, only a change in this command tells. */
    private static boolean hasNewerBase(StoredImage.Name name, Map<String, Ready> bases) {
        return bases.entrySet().stream()
                .anyMatch(base -> name.bases().containsKey(base.getKey())
                        ? !base.getValue().pin().id().equals(name.bases().get(base.getKey()))
                        : !base.getValue().cached());
    }

    /**
     * Finds, pulls or builds it, as its policy says.
     *
     * @param builtFor see {@link StoredImage.Name}
     * @param bases the images of the services that it is built from, keyed as {@link BuildGraph#basesOf}
     */
    public Ready obtain(
            ImageSource source, @Nullable String builtFor, Map<String, Ready> bases, DownloadListener listener)
            throws IOException, InterruptedException {
        PullPolicy policy = policyFor(source);
        Optional<StoredImage> found = find(source, builtFor).filter(importer::hasAllBlobs);
        boolean stale = found.isEmpty() || isStale(found.get(), source.reference(), policy);
        if (source.build() != null) {
            built.add(source.reference());
        }
        if (needsBuild(source, found, policy, bases)) {
            return ready(
                    build(source, builtFor, bases, policy.mode() == PullPolicy.Mode.ALWAYS, listener),
                    source.reference(),
                    found);
        }
        if (found.isEmpty() && policy.mode() == PullPolicy.Mode.NEVER) {
            throw new IOException(
                    "it is not on this machine, and the pull policy is 'never'; use `reeve image load` or `reeve image pull`");
        }
        if (stale) {
            return ready(pull(source.reference(), platformOf(source), listener), source.reference(), found);
        }
        StoredImage image = found.orElseThrow();
        if (builtFor != null) {
            claim(image, source.reference(), builtFor);
        }
        return ready(
                importer.isWhole(image) ? image : importer.unpack(image, hold, listener), source.reference(), found);
    }

    /** Keeps another service that comes to the same name from running this one's image. */
    private void claim(StoredImage image, ImageReference reference, String builtFor) throws IOException {
        UnaryOperator<StoredImage.Name> claimed = name -> name.reference().equals(reference) && name.isUnclaimed()
                ? new StoredImage.Name(reference, null, name.fetched(), builtFor, null, name.bases())
                : name;
        store.change(each -> Optional.of(
                each.id().equals(image.id())
                        ? each.with(each.names().stream().map(claimed).toList(), each.used())
                        : each));
    }

    private static boolean isStale(StoredImage image, ImageReference reference, PullPolicy policy) {
        StoredImage.Name name = image.name(reference).orElseThrow();
        return reference.digest() == null
                && switch (policy.mode()) {
                    case ALWAYS -> true;
                    case EVERY -> name.fetched().plus(policy.period()).isBefore(Instant.now());
                    case MISSING, NEVER, BUILD -> false;
                };
    }

    public StoredImage pull(ImageReference reference, Platform platform, DownloadListener listener)
            throws IOException, InterruptedException {
        listener.note("pulling " + reference);
        return pulling(listener).run(reference, platform, hold);
    }

    private ImagePull pulling(DownloadListener listener) {
        return new ImagePull(
                importer, settings, new RegistryCredentials(options.environment(), userNamespace), listener);
    }

    /** {@code name} is for an archive that has one image, in place of what it calls that. */
    public List<StoredImage> load(InputStream tar, @Nullable ImageReference name, DownloadListener listener)
            throws IOException, InterruptedException {
        return load(ImageArchive.fromTar(tar, hold.draft()), name, "", null, Map.of(), listener);
    }

    public List<StoredImage> load(Path path, @Nullable ImageReference name, DownloadListener listener)
            throws IOException, InterruptedException {
        String stem = String.valueOf(path.getFileName()).replaceFirst("(\\.oci)?\\.(tar|tgz).*", "");
        return load(open(path), name, stem, null, Map.of(), listener);
    }

    private ImageArchive open(Path path) throws IOException {
        if (Files.isDirectory(path)) {
            return ImageArchive.inDirectory(path);
        }
        try (InputStream tar = Files.newInputStream(path)) {
            return ImageArchive.fromTar(tar, hold.draft());
        }
    }

    private List<StoredImage> load(
            ImageArchive archive,
            @Nullable ImageReference name,
            String stem,
            @Nullable String builtFor,
            Map<String, String> bases,
            DownloadListener listener)
            throws IOException, InterruptedException {
        List<ImageArchive.Packed> all = archive.images(LocalImages.ownPlatform());
        if (name != null
                && all.stream().map(ImageArchive.Packed::manifest).distinct().count() > 1) {
            throw new IOException("it holds several images, so one name cannot serve");
        }
        Map<String, StoredImage> loaded = new LinkedHashMap<>();
        for (ImageArchive.Packed packed : all) {
            List<StoredImage.Name> names = (name != null
                            ? Stream.of(name)
                            : packed.names().stream().flatMap(text -> named(text, stem)))
                    .map(reference -> new StoredImage.Name(reference, null, Instant.now(), builtFor, null, bases))
                    .toList();
            if (names.isEmpty()) {
                throw new IOException("it gives an image no usable name; give one with --name");
            }
            StoredImage image = importer.take(packed.manifest(), archive, null, names, hold, listener);
            loaded.put(image.id(), image);
        }
        return List.copyOf(loaded.values());
    }

    /** An OCI layout often has only a tag, which then goes with the name of its file or directory. */
    private static Stream<ImageReference> named(String text, String stem) {
        try {
            return Stream.of(ImageReference.parse(text.matches(".*[:/].*") ? text : Values.fold(stem) + ":" + text));
        } catch (InvalidValueException unusable) {
            return Stream.empty();
        }
    }

    private StoredImage build(
            ImageSource source,
            @Nullable String builtFor,
            Map<String, Ready> bases,
            boolean pull,
            DownloadListener listener)
            throws IOException, InterruptedException {
        listener.note("building " + source.reference());
        Map<String, String> ids = new TreeMap<>();
        Map<String, StoredImage> images = new HashMap<>();
        for (Map.Entry<String, Ready> base : bases.entrySet()) {
            String id = base.getValue().pin().id();
            ids.put(base.getKey(), id);
            images.put(
                    base.getKey(),
                    store.find(image -> image.id().equals(id), hold).orElseThrow());
        }
        boolean refresh = pull || requireNonNull(source.build()).options().contains(ImageSource.Build.PULL_ALWAYS);
        Path scratch = hold.draft();
        BaseImages offered = new BaseImages(
                store, images, (reference, platform) -> findBase(reference, platform, refresh, listener), scratch);
        Path archive = new Buildah(userNamespace, settings.images(), settings.proxy(), options.environment())
                .build(source, pull, offered, scratch, listener);
        return load(open(archive), source.reference(), "", builtFor, ids, listener)
                .getFirst();
    }

    /** With {@code refresh}, one that came from a registry is pulled again. One that was loaded or built never is. */
    private Optional<StoredImage> findBase(
            ImageReference reference, Platform platform, boolean refresh, DownloadListener listener)
            throws IOException, InterruptedException {
        Optional<StoredImage> found = find(new ImageSource(reference, platform, PullPolicy.MISSING, null), null)
                .filter(importer::hasAllBlobs);
        boolean wasPulled = found.flatMap(image -> image.name(reference))
                .map(StoredImage.Name::digest)
                .isPresent();
        return refresh && wasPulled && reference.digest() == null
                ? Optional.of(pull(reference, platform, listener))
                : found;
    }

    private Optional<StoredImage> find(ImageSource source, @Nullable String builtFor) throws IOException {
        return store.find(
                name -> name.answersTo(source.reference()) && name.serves(builtFor), platformOf(source), hold);
    }

    private Ready ready(StoredImage image, ImageReference reference, Optional<StoredImage> before) throws IOException {
        boolean cached = before.map(StoredImage::id).equals(Optional.of(image.id()));
        ImageConfig config = ImageConfig.read(store.blob(image.id()));
        String digest = image.name(reference).map(StoredImage.Name::digest).orElse(null);
        return new Ready(
                new ImagePin(image.id(), digest, image.root(), config.volumes(), config.ports()),
                config.defaults(),
                cached);
    }

    private static Platform platformOf(ImageSource source) {
        return requireNonNullElse(source.platform(), LocalImages.ownPlatform());
    }

    @Override
    public void close() {
        hold.close();
    }
}
