package dev.reeve.host.image;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.download.Downloader;
import dev.reeve.base.value.Sha256;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.Platform;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** Pulls an image. Requests the digest first, and skips the manifest if that image is already stored. */
record ImagePull(ImageImporter importer, RegistryMirrors mirrors, ImageStore.Lease lease, DownloadListener listener) {
    /** What a name resolves to: the digest of its manifest or index, and the ID of the image for the platform. */
    record Target(String digest, String id) {}

    private record Fetched(String digest, ImageManifest manifest) {}

    StoredImage run(ImageReference reference, Platform platform) throws IOException, InterruptedException {
        listener.note("pulling " + reference);
        return mirrors.ask(reference, repository -> {
            String digest = currentDigest(repository, reference);
            StoredImage stored = findStored(reference, digest, platform).orElse(null);
            if (stored != null) {
                return importer.isUnpacked(stored)
                        ? importer.store().put(stored)
                        : importer.unpack(stored, lease, listener);
            }
            Fetched fetched = fetch(repository, reference, platform);
            ImageManifest manifest = fetched.manifest();
            StoredImage.Name name = StoredImage.Name.pulledNow(reference, fetched.digest(), manifest.alternatives());
            return importer.importImage(manifest, repository, platform, List.of(name), lease, listener);
        });
    }

    /** Returns the image that {@link #run} would pull, without fetching a blob or storing anything. */
    Target resolve(ImageReference reference, Platform platform) throws IOException, InterruptedException {
        return mirrors.ask(reference, repository -> {
            String digest = currentDigest(repository, reference);
            Optional<StoredImage> stored = findStored(reference, digest, platform);
            if (stored.isPresent()) {
                return new Target(digest, stored.get().id());
            }
            Fetched fetched = fetch(repository, reference, platform);
            return new Target(fetched.digest(), fetched.manifest().config().digest());
        });
    }

    private static String currentDigest(RegistryClient repository, ImageReference reference)
            throws IOException, InterruptedException {
        Optional<String> announced = repository.digest(reference.version());
        return requireNonNullElse(reference.digest(), announced.orElse(""));
    }

    /** Returns the stored image with this digest, with {@code reference} as its only name. */
    private Optional<StoredImage> findStored(ImageReference reference, String digest, Platform platform)
            throws IOException {
        Optional<StoredImage> found = importer.store().find(name -> digest.equals(name.digest()), platform, lease);
        return found.flatMap(image -> image.names().stream()
                .filter(name -> digest.equals(name.digest()) && name.isBestFor(platform, image.platform()))
                .findFirst()
                .map(name ->
                        image.withNames(List.of(StoredImage.Name.pulledNow(reference, digest, name.alternatives())))));
    }

    private Fetched fetch(RegistryClient repository, ImageReference reference, Platform platform)
            throws IOException, InterruptedException {
        Downloader.Document answer = repository.manifest(reference.version());
        byte[] document = answer.body().orElse(new byte[0]);
        String digest = "sha256:" + Sha256.of(document);
        String expected = requireNonNullElse(reference.digest(), answer.digest());
        // Schema 1 manifests are signed, and their digests exclude the signature.
        if (expected.startsWith("sha256:")
                && !expected.equals(digest)
                && !ImageManifest.parse(document).has("fsLayers")) {
            throw new IOException("its manifest has the digest " + digest + ", not " + Values.quote(expected));
        }
        return new Fetched(digest, ImageManifest.resolve(document, platform, repository));
    }
}
