package dev.reeve.host.image;

import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.linux.Errno;
import dev.reeve.manifest.settings.AgentSettings;
import dev.reeve.manifest.spec.ImageReference;
import java.io.IOException;

/** Tries each of an image's mirrors, then the registry itself. Only the registry's failure is thrown. */
record RegistryMirrors(AgentSettings settings, RegistryCredentials credentials, DownloadListener listener) {
    interface Query<T> {
        T run(RegistryClient repository) throws IOException, InterruptedException;
    }

    <T> T ask(ImageReference reference, Query<T> query) throws IOException, InterruptedException {
        for (String mirror : settings.images().of(reference.registry()).mirrors()) {
            try (RegistryClient repository = open(mirror, reference)) {
                repository.ping();
                return query.run(repository);
            } catch (IOException failure) {
                listener.note("skipping the mirror " + mirror + ": " + Errno.explain(failure));
            }
        }
        try (RegistryClient repository = open(reference.registry(), reference)) {
            return query.run(repository);
        }
    }

    private RegistryClient open(String host, ImageReference reference) {
        return new RegistryClient(host, reference.repository(), settings, credentials, listener);
    }
}
