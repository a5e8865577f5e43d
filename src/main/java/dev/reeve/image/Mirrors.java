package dev.reeve.image;

import dev.reeve.download.Watcher;
import dev.reeve.linux.Errno;
import dev.reeve.manifest.Settings;
import dev.reeve.manifest.spec.ImageReference;
import java.io.IOException;

/** Asks an image's mirrors in turn, and the registry itself last. The registry's failure is the one that is thrown. */
record Mirrors(Settings settings, Logins logins, Watcher watcher) {
    interface Query<T> {
        T run(Repository repository) throws IOException, InterruptedException;
    }

    <T> T ask(ImageReference reference, Query<T> query) throws IOException, InterruptedException {
        for (String mirror : settings.images().of(reference.registry()).mirrors()) {
            try (Repository repository = open(mirror, reference)) {
                repository.ping();
                return query.run(repository);
            } catch (IOException failure) {
                watcher.note("passing over the mirror " + mirror + ": " + Errno.explain(failure));
            }
        }
        try (Repository repository = open(reference.registry(), reference)) {
            return query.run(repository);
        }
    }

    private Repository open(String host, ImageReference reference) {
        return new Repository(host, reference.repository(), settings, logins, watcher);
    }
}
