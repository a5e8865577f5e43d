package dev.reeve.server;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.LocalHost;
import dev.reeve.daemon.Home;
import dev.reeve.linux.Exclusive;
import dev.reeve.linux.Folders;
import dev.reeve.manifest.Dialect;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.Manifest;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.Request;
import dev.reeve.manifest.ServerNames;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A spec on the node that runs it: a folder with its manifest, and the files of its repository. */
public record Deployment(Home home, String spec) {
    public Deployment {
        ServerNames.spec(spec);
    }

    public Path folder() {
        return home.state().resolve("specs", spec);
    }

    public Path manifest() {
        return folder().resolve(Dialect.DEPLOYED_SPEC);
    }

    /** The commit that it has, which need not be sent again; empty if none. */
    public String commit(Parcels parcels) throws IOException, InterruptedException {
        return Files.exists(manifest()) ? parcels.commitOf(Files.readAllBytes(manifest())) : "";
    }

    /**
     * Returns the files that were left as this machine has changed them. Throws {@link InvalidManifestException}, and then
     * all is as it was.
     */
    public Set<String> update(Parcels.Opened parcel, Map<String, String> environment)
            throws IOException, InterruptedException {
        try (Exclusive _ = Exclusive.on(folder())) {
            Folders.createOpen(folder());
            Git git = parcel.repository();
            if (git == null) {
                replaceManifest(parcel.text(), environment);
                return Set.of();
            }
            // The files come first, since the manifest may read some.
            WorkTree files = new WorkTree(git, folder(), folder().resolveSibling("." + spec + ".index"));
            Optional<String> before = files.tree();
            Set<String> kept = files.checkOut(parcel.commit());
            try {
                replaceManifest(parcel.text(), environment);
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
                Files.write(Files.createTempFile(folder(), ".", ""), text),
                folder().resolve(".new-" + spec + ".yaml"),
                StandardCopyOption.ATOMIC_MOVE);
        try {
            Project project = new Manifest(
                            new Request(folder(), environment, List.of(draft.toString()), List.of(), null, List.of()),
                            new LocalHost(home::catalog))
                    .project(List.of());
            if (project.services().stream()
                    .anyMatch(service ->
                            service.container() == null && service.process().user() != null)) {
                Folders.letAllPass(home.state());
                Folders.letAllPass(requireNonNull(folder().getParent()));
            }
            Folders.sync(draft);
            Folders.rename(draft, manifest());
        } finally {
            Files.deleteIfExists(draft);
        }
    }
}
