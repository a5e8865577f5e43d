package dev.reeve.host.image;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.download.DownloadListener;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.Platform;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Builds a service's image from its Dockerfile and the locally stored bases, and imports the result. */
record ImageBuilder(Buildah buildah, ImagePull puller) {
    /** With {@code pull}, checks for newer bases. See {@link StoredImage.Name} for the other parameters. */
    StoredImage build(ImageSource source, @Nullable String builtFor, Map<String, String> baseIds, boolean pull)
            throws IOException, InterruptedException {
        DownloadListener listener = puller.listener();
        ImageStore store = puller.importer().store();
        ImageStore.Lease lease = puller.lease();
        listener.note("building " + source.reference());
        Map<String, StoredImage> serviceImages = new HashMap<>();
        for (Map.Entry<String, String> base : baseIds.entrySet()) {
            serviceImages.put(base.getKey(), store.find(base.getValue(), lease).orElseThrow());
        }
        boolean refresh = pull || requireNonNull(source.build()).options().contains(ImageSource.Build.PULL_ALWAYS);
        Path scratch = lease.createTempDirectory();
        BaseImages bases = new BaseImages(
                store, serviceImages, (reference, platform) -> findBase(reference, platform, refresh), scratch);
        Path archive = buildah.build(source, pull, bases, scratch, listener);
        return new ArchiveLoader(puller.importer(), lease, listener)
                .loadBuilt(archive, source.reference(), builtFor, baseIds);
    }

    /** With {@code refresh}, pulls a base again if it came from a registry. A loaded or built one is never pulled. */
    private Optional<StoredImage> findBase(ImageReference reference, Platform platform, boolean refresh)
            throws IOException, InterruptedException {
        Optional<StoredImage> found =
                puller.importer().store().find(name -> name.matches(reference), platform, puller.lease());
        boolean wasPulled = found.flatMap(image -> image.name(reference))
                .map(StoredImage.Name::digest)
                .isPresent();
        return refresh && wasPulled && reference.digest() == null
                ? Optional.of(puller.run(reference, platform))
                : found;
    }
}
