package dev.reeve.host.image;

import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.download.Downloader;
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
        RegistryCredentials credentials = new RegistryCredentials(environment, userNamespace);
        return new RegistryMirrors(settings, credentials, DownloadListener.NONE).ask(reference, repository -> {
            repository.ping();
            Optional<String> digest = repository.digest(reference.version());
            if (digest.isPresent()) {
                return digest.get();
            }
            Downloader.Document manifest = repository.manifest(reference.version());
            return "sha256:" + Sha256.of(manifest.body().orElse(new byte[0]));
        });
    }
}
