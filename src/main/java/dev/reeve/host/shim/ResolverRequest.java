package dev.reeve.host.shim;

import java.nio.file.Path;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Asks a shim to answer DNS queries in its run's new network namespace. See docs/internals/formats.md.
 *
 * @param link the interface on which queries for a loopback {@code address} arrive; null for local queries
 * @param group selects the records in {@code table} that apply to this run, besides the common ones
 * @param user the UID of the responder; 0 for the shim's user
 */
public record ResolverRequest(
        String address, int port, @Nullable String link, Path table, String group, Upstream upstream, int user) {
    /**
     * Where to forward other names. Only the first three servers are used. With none, those names do not exist.
     *
     * @param resolvConf lists more servers, and is read for each query
     * @param inside true to query them from the run's network instead of the shim's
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
        field.accept("dns_inside", upstream.inside());
        field.accept("dns_user", user);
    }
}
