package dev.reeve.image;

import dev.reeve.download.Sha256;
import dev.reeve.download.Watcher;
import dev.reeve.manifest.Settings;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.realm.Realm;
import java.io.IOException;
import java.util.Map;

/** Asks registries what tags stand for, and pulls nothing. {@code environment} is the caller's, by which their logins are found. */
public record Tags(Realm realm, Settings settings, Map<String, String> environment) {
    /** Mirrors are asked in turn, and the registry itself last. */
    public String digestOf(ImageReference reference) throws IOException, InterruptedException {
        for (String mirror : settings.images().of(reference.registry()).mirrors()) {
            try {
                return digestAt(mirror, reference);
            } catch (IOException nextMayKnow) {
                // The registry's own failure is the one to tell of.
            }
        }
        return digestAt(reference.registry(), reference);
    }

    private String digestAt(String host, ImageReference reference) throws IOException, InterruptedException {
        Repository repository =
                new Repository(host, reference.repository(), settings, new Logins(environment, realm), Watcher.NONE);
        repository.knock();
        return "sha256:"
                + Sha256.of(repository.manifest(reference.version()).body().orElse(new byte[0]));
    }
}
