package dev.reeve.host.image;

import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.value.Sha256;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.settings.AgentSettings;
import dev.reeve.manifest.spec.ImageReference;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;

/** Resolves tags to digests without pulling. {@code environment} is the caller's, for credentials and proxies. */
public record TagResolver(UserNamespace userNamespace, AgentSettings settings, Map<String, String> environment) {
    public String digestOf(ImageReference reference) throws IOException, InterruptedException {
        return new RegistryMirrors(settings, new RegistryCredentials(environment, userNamespace), DownloadListener.NONE)
                .ask(reference, repository -> {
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
