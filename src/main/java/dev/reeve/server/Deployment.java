package dev.reeve.server;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.LocalHost;
import dev.reeve.daemon.Home;
import dev.reeve.linux.Exclusive;
import dev.reeve.linux.Folders;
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

/** A spec on the node that runs it: a folder with its manifest, and the files of its repository. */
public record Deployment(Home home, String spec) {
    public Deployment {
        ServerNames.spec(spec);
    }

    public Path folder() {
        return home.state().resolve("specs", spec);
    }

    public Path manifest() {
        return folder().resolve(".reeve-spec.yaml");
    }

    /** The commit that it has, which need not be sent again; empty if none. */
    public String commit(Parcels parcels) throws IOException, InterruptedException {
        return Files.exists(manifest()) ? parcels.commitOf(Files.readAllBytes(manifest())) : "";
    }

    /** Files that the repository never had are kept. Throws {@link InvalidManifestException}, and keeps the old manifest. */
    public void update(Parcels.Opened parcel, Map<String, String> environment)
            throws IOException, InterruptedException {
        try (Exclusive _ = Exclusive.on(folder())) {
            Folders.createOpen(folder());
            Git git = parcel.repository();
            if (git != null) {
                Path index = folder().resolveSibling("." + spec + ".index");
                Files.deleteIfExists(index.resolveSibling(index.getFileName() + ".lock"));
                git.in(
                                folder(),
                                Map.of(
                                        "GIT_DIR",
                                        git.folder().toString(),
                                        "GIT_WORK_TREE",
                                        ".",
                                        "GIT_INDEX_FILE",
                                        index.toString()),
                                "read-tree",
                                "--reset",
                                "-u",
                                parcel.commit())
                        .text();
            }
            Path draft = Files.write(Files.createTempFile(folder(), "." + spec + "-", ".yaml"), parcel.text());
            try {
                Project project = new Manifest(
                                new Request(
                                        folder(), environment, List.of(draft.toString()), List.of(), null, List.of()),
                                new LocalHost(home::catalog))
                        .project(List.of());
                if (project.services().stream()
                        .anyMatch(service ->
                                service.container() == null && service.process().user() != null)) {
                    Folders.letAllPass(home.state());
                    Folders.letAllPass(requireNonNull(folder().getParent()));
                }
                Folders.sync(draft);
                Files.move(draft, manifest(), StandardCopyOption.ATOMIC_MOVE);
            } finally {
                Files.deleteIfExists(draft);
            }
        }
    }
}
