package dev.reeve.agent.node;

import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.Directories;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * This machine's identity in its fleet, as stored in {@code fleet/node.json}.
 *
 * @param authorities the fingerprints of the certificate authorities that identify its servers
 * @param key the private key, in PEM
 * @param certificate the client certificate, in PEM
 * @param mtu the MTU of the interface through which it last reached a server
 */
record NodeIdentity(
        int version,
        String name,
        List<String> servers,
        List<String> authorities,
        String key,
        String certificate,
        Instant joined,
        int mtu) {
    static final int VERSION = 1;

    static Path file(ReeveHome home) {
        return home.state().resolve("fleet/node.json");
    }

    static Optional<NodeIdentity> read(ReeveHome home) throws IOException {
        return Files.exists(file(home)) ? StoredJson.read(file(home), VERSION, NodeIdentity.class) : Optional.empty();
    }

    void write(ReeveHome home) throws IOException {
        Directories.replacePrivate(file(home), Json.write(this));
    }

    NodeIdentity withConnection(List<String> newServers, List<String> newAuthorities, int newMtu) {
        return new NodeIdentity(version, name, newServers, newAuthorities, key, certificate, joined, newMtu);
    }

    NodeIdentity withCertificate(String newKey, String newCertificate) {
        return new NodeIdentity(version, name, servers, authorities, newKey, newCertificate, joined, mtu);
    }

    @Override
    public String toString() {
        return name;
    }
}
