package dev.reeve.image;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.download.Downloads;
import dev.reeve.download.Sha256;
import dev.reeve.download.Watcher;
import dev.reeve.manifest.Settings;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.manifest.spec.Values;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Pulls an image. It asks for the name's digest first, and gets no manifest if that image is here already. */
record Pull(Intake intake, Settings settings, Logins logins, Watcher watcher) {
    /** What a name stands for: the digest of its manifest or index, and the id of the image for the platform. */
    record Target(String digest, String id) {}

    private record Fetched(String digest, ImageManifest manifest) {}

    private record Known(StoredImage image, StoredImage.Name name) {}

    StoredImage run(ImageReference reference, Platform platform, ImageStore.Hold hold)
            throws IOException, InterruptedException {
        return new Mirrors(settings, logins, watcher).ask(reference, repository -> {
            Optional<Known> known = known(repository, reference, platform, hold);
            if (known.isPresent()) {
                StoredImage.Name name = known.get().name();
                StoredImage image = known.get()
                        .image()
                        .with(
                                List.of(new StoredImage.Name(
                                        reference, name.digest(), Instant.now(), null, name.alternatives())),
                                Instant.now());
                return intake.isWhole(image) ? intake.store().put(image) : intake.unpack(image, hold, watcher);
            }
            Fetched fetched = fetch(repository, reference, platform);
            StoredImage.Name name = new StoredImage.Name(
                    reference,
                    fetched.digest(),
                    Instant.now(),
                    null,
                    fetched.manifest().alternatives());
            return intake.take(fetched.manifest(), repository, platform, List.of(name), hold, watcher);
        });
    }

    /** What {@link #run} would come to. It gets no blob, and stores nothing. */
    Target resolve(ImageReference reference, Platform platform, ImageStore.Hold hold)
            throws IOException, InterruptedException {
        return new Mirrors(settings, logins, watcher).ask(reference, repository -> {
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
            Repository repository, ImageReference reference, Platform platform, ImageStore.Hold hold)
            throws IOException, InterruptedException {
        Optional<String> announced = repository.digest(reference.version());
        String digest = reference.digest() != null ? reference.digest() : announced.orElse("");
        return intake.store()
                .find(name -> digest.equals(name.digest()), platform, hold)
                .filter(intake::hasAllBlobs)
                .flatMap(image -> image.names().stream()
                        .filter(name -> digest.equals(name.digest()) && name.suits(platform, image.platform()))
                        .findFirst()
                        .map(name -> new Known(image, name)));
    }

    private Fetched fetch(Repository repository, ImageReference reference, Platform platform)
            throws IOException, InterruptedException {
        Downloads.Answer answer = repository.manifest(reference.version());
        byte[] document = answer.body().orElse(new byte[0]);
        String digest = "sha256:" + Sha256.of(document);
        String promised = requireNonNullElse(reference.digest(), answer.digest());
        // The first manifests were signed, and their digests leave the signature out.
        if (promised.startsWith("sha256:")
                && !promised.equals(digest)
                && !ImageManifest.parse(document).has("fsLayers")) {
            throw new IOException("its manifest has the digest " + digest + ", not " + Values.quote(promised));
        }
        return new Fetched(digest, ImageManifest.resolve(document, platform, repository));
    }
}
