package dev.reeve.base.download;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The registry that a download is from. Its authorities are also trusted for its token server and its storage.
 *
 * @param host as in an image's name, which is also the name of its directory in {@code certs.d}
 * @param caFile from {@code agent.yaml}
 */
public record RegistryTls(String host, @Nullable Path caFile) {}
