package dev.reeve.base.download;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The registry that a download is from. Its authorities are also trusted for its token server and its storage.
 * {@code host} names its directory in {@code certs.d}, and {@code caFile} comes from {@code agent.yaml}.
 */
public record RegistryTls(String host, @Nullable Path caFile) {}
