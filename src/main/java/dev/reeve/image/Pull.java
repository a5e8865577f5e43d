package dev.reeve.image;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.download.Downloads;
import dev.reeve.download.Sha256;
import dev.reeve.download.Watcher;
import dev.reeve.linux.Errno;
import dev.reeve.manifest.Settings;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.manifest.spec.Values;
import java.io.IOException;
import java.time.Instant;
import java.util.List;

/** One pull. Mirrors are asked in turn, and the registry itself last. */
record Pull(Intake intake, Settings settings, Logins logins, Watcher watcher) {
    StoredImage run(ImageReference reference, Platform platform, ImageStore.Hold hold)
            throws IOException, InterruptedException {
        for (String mirror : settings.images().of(reference.registry()).mirrors()) {
            try {
                Repository repository = new Repository(mirror, reference.repository(), settings, logins, watcher);
                repository.knock();
                return from(repository, reference, platform, hold);
            } catch (IOException failure) {
                watcher.note("passing over the mirror " + mirror + ": " + Errno.explain(failure));
            }
        }
        return from(
                new Repository(reference.registry(), reference.repository(), settings, logins, watcher),
                reference,
                platform,
                hold);
    }

    private StoredImage from(Repository repository, ImageReference reference, Platform platform, ImageStore.Hold hold)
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
        return intake.take(
                ImageManifest.resolve(document, platform, repository),
                repository,
                platform,
                List.of(new StoredImage.Name(reference, digest, Instant.now(), null)),
                hold,
                watcher);
    }
}
