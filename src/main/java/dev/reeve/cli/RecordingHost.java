package dev.reeve.cli;

import dev.reeve.manifest.ForwardingHost;
import dev.reeve.manifest.ManifestHost;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;

/** Records which files are read. {@code checksUsers} is false if the manifest is for another machine. */
record RecordingHost(ManifestHost host, boolean checksUsers, Set<Path> files) implements ForwardingHost {
    RecordingHost(ManifestHost host, boolean checksUsers) {
        this(host, checksUsers, new LinkedHashSet<>());
    }

    @Override
    public byte[] read(Path file, int limit) throws IOException {
        byte[] bytes = host.read(file, limit);
        if (Files.isRegularFile(file)) {
            files.add(file.normalize());
        }
        return bytes;
    }

    @Override
    public Optional<String> checkUser(String user) {
        return checksUsers ? host.checkUser(user) : Optional.empty();
    }
}
