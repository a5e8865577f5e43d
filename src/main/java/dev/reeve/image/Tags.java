package dev.reeve.image;

import dev.reeve.download.Sha256;
import dev.reeve.download.Watcher;
import dev.reeve.manifest.Settings;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.realm.Realm;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;

/** Asks registries what tags stand for, and pulls nothing. {@code environment} is the caller's, for logins and proxies. */
public record Tags(Realm realm, Settings settings, Map<String, String> environment) {
    public String digestOf(ImageReference reference) throws IOException, InterruptedException {
        return new Mirrors(settings, new Logins(environment, realm), Watcher.NONE).ask(reference, repository -> {
            repository.ping();
            Optional<String> digest = repository.digest(reference.version());
            return digest.isPresent()
                    ? digest.get()
                    : "sha256:"
                            + Sha256.of(repository
                                    .manifest(reference.version())
                                    .body()
                                    .orElse(new byte[0]));
        });
    }
}
