package dev.reeve.host.shim;

import java.nio.file.Path;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Has a shim answer DNS in its run's new network namespace. See docs/internals/formats.md.
 *
 * @param link by which queries for a loopback {@code address} arrive; null if they come from the namespace itself
 * @param group whose records in the {@code table} count, besides those for all
 * @param user who answers; 0 for the shim's own user
 */
public record ResolverRequest(
        String address, int port, @Nullable String link, Path table, String group, Upstream upstream, int user) {
    /**
     * Where the other names are asked. The first three servers count. Without any, those names do not exist.
     *
     * @param resolvConf has further servers, and is read for each query
     * @param inside whether they are asked from the run's network, and not the shim's
     */
    public record Upstream(List<String> servers, @Nullable Path resolvConf, boolean inside) {}

    void forEachField(BiConsumer<String, Object> field) {
        field.accept("dns_address", address);
        field.accept("dns_port", port);
        if (link != null) {
            field.accept("dns_link", link);
        }
        field.accept("dns_folder", table.resolveSibling("."));
        field.accept("dns_table", table.getFileName());
        field.accept("dns_group", group);
        upstream.servers().forEach(server -> field.accept("dns_server", server));
        if (upstream.resolvConf() != null) {
            field.accept("dns_servers_from", upstream.resolvConf());
        }
        field.accept("dns_inside", upstream.inside() ? 1 : 0);
        field.accept("dns_user", user);
    }
}
