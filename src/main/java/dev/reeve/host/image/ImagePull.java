package dev.reeve.host.image;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.download.Downloader;
import dev.reeve.base.value.Sha256;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.settings.AgentSettings;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.Platform;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Pulls an image. Requests the digest first, and skips the manifest if that image is already stored. */
record ImagePull(
        ImageImporter importer, AgentSettings settings, RegistryCredentials credentials, DownloadListener listener) {
    /** What a name resolves to: the digest of its manifest or index, and the ID of the image for the platform. */
    record Target(String digest, String id) {}

    private record Fetched(String digest, ImageManifest manifest) {}

    private record Known(StoredImage image, StoredImage.Name name) {}

    StoredImage run(ImageReference reference, Platform platform, ImageStore.Lease hold)
            throws IOException, InterruptedException {
        listener.note("pulling " + reference);
        return new RegistryMirrors(settings, credentials, listener).ask(reference, repository -> {
            Optional<Known> known = known(repository, reference, platform, hold);
            if (known.isPresent()) {
                StoredImage.Name name = known.get().name();
                StoredImage image = known.get()
                        .image()
                        .with(
                                List.of(new StoredImage.Name(
                                        reference, name.digest(), Instant.now(), null, name.alternatives())),
                                Instant.now());
                return importer.isUnpacked(image)
                        ? importer.store().put(image)
                        : importer.unpack(image, hold, listener);
            }
            Fetched fetched = fetch(repository, reference, platform);
            StoredImage.Name name = new StoredImage.Name(
                    reference,
                    fetched.digest(),
                    Instant.now(),
                    null,
                    fetched.manifest().alternatives());
            return importer.importImage(fetched.manifest(), repository, platform, List.of(name), hold, listener);
        });
    }

    /** Returns the image that {@link #run} would pull, without fetching a blob or storing anything. */
    Target resolve(ImageReference reference, Platform platform, ImageStore.Lease hold)
            throws IOException, InterruptedException {
        return new RegistryMirrors(settings, credentials, listener).ask(reference, repository -> {
            Optional<Known> known = known(repository, reference, platform, hold);
            if (known.isPresent()) {
                return new Target(
                        requireNonNull(known.get().name().digest()),
                        known.get().image().id());
            }
            Fetched fetched = fetch(repository, reference, platform);
            return new Target(fetched.digest(), fetched.manifest().config().digest());
        });
    }

    private Optional<Known> known(
            RegistryClient repository, ImageReference reference, Platform platform, ImageStore.Lease hold)
            throws IOException, InterruptedException {
        Optional<String> announced = repository.digest(reference.version());
        String digest = reference.digest() != null ? reference.digest() : announced.orElse("");
        return importer.store()
                .find(name -> digest.equals(name.digest()), platform, hold)
                .filter(importer::hasAllBlobs)
                .flatMap(image -> image.names().stream()
                        .filter(name -> digest.equals(name.digest()) && name.isBestFor(platform, image.platform()))
                        .findFirst()
                        .map(name -> new Known(image, name)));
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
