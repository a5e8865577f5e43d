package dev.reeve.manifest;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** A {@link ManifestHost} that intercepts reads, and forwards its other queries to another host. */
public interface ForwardingHost extends ManifestHost {
    ManifestHost host();

    @Override
    default boolean exists(Path file) {
        return host().exists(file);
    }

    @Override
    default Path canonical(Path file) {
        return host().canonical(file);
    }

    @Override
    default List<Path> catalogFiles() {
        return host().catalogFiles();
    }

    @Override
    default Optional<String> checkUser(String user) {
        return host().checkUser(user);
    }
}
