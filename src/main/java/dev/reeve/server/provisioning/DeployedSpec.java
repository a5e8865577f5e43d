package dev.reeve.server.provisioning;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileMutex;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.loader.LocalHost;
import dev.reeve.manifest.Dialect;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.ServerNames;
import dev.reeve.manifest.loading.Manifest;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A spec on the node that runs it: a directory with its manifest, and the files of its repository. */
public record DeployedSpec(ReeveHome home, String spec) {
    public DeployedSpec {
        ServerNames.spec(spec);
    }

    public Path directory() {
        return home.state().resolve("specs", spec);
    }

    public Path manifest() {
        return directory().resolve(Dialect.DEPLOYED_SPEC);
    }

    /** Returns the deployed commit, which the server need not send again, or an empty string. */
    public String commit(SpecBundles bundles) throws IOException, InterruptedException {
        return Files.exists(manifest()) ? bundles.commitOf(Files.readAllBytes(manifest())) : "";
    }

    /**
     * Deploys a bundle, and returns the locally modified files that were kept. If it throws {@link
     * InvalidManifestException}, nothing has changed.
     */
    public Set<String> update(SpecBundles.Opened bundle, Map<String, String> environment)
            throws IOException, InterruptedException {
        try (FileMutex _ = FileMutex.on(directory())) {
            Directories.createPublic(directory());
            GitRepository git = bundle.repository();
            if (git == null) {
                replaceManifest(bundle.text(), environment);
                return Set.of();
            }
            // The files come first, since the manifest may read some.
            WorkTree files = new WorkTree(git, directory(), directory().resolveSibling("." + spec + ".index"));
            Optional<String> before = files.tree();
            Set<String> kept = files.checkOut(bundle.commit());
            try {
                replaceManifest(bundle.text(), environment);
            } catch (InvalidManifestException invalid) {
                if (before.isPresent()) {
                    files.checkOut(before.get());
                }
                throw invalid;
            }
            return kept;
        }
    }

    private void replaceManifest(byte[] text, Map<String, String> environment) throws IOException {
        Path draft = Files.move(
                Files.write(Files.createTempFile(directory(), ".", ""), text),
                directory().resolve(".new-" + spec + ".yaml"),
                StandardCopyOption.ATOMIC_MOVE);
        try {
            ManifestOptions options = new ManifestOptions(
                    directory(), environment, List.of(draft.toString()), List.of(), null, List.of());
            List<ServiceSpec> services = new Manifest(options, new LocalHost(home::catalog))
                    .project(List.of())
                    .services();
            if (services.stream()
                    .anyMatch(each -> !each.usesImage() && each.process().user() != null)) {
                Directories.allowTraversal(home.state());
                Directories.allowTraversal(requireNonNull(directory().getParent()));
            }
            Directories.sync(draft);
            Directories.rename(draft, manifest());
        } finally {
            Files.deleteIfExists(draft);
        }
    }
}
