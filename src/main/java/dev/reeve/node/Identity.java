package dev.reeve.node;

import dev.reeve.daemon.Home;
import dev.reeve.json.Json;
import dev.reeve.json.StoredJson;
import dev.reeve.linux.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * Who this machine is in its fleet.
 *
 * @param authorities the fingerprints by which it knows its servers
 * @param key in PEM, as is {@code certificate}
 * @param mtu of the interface by which it last reached a server
 */
record Identity(
        int version,
        String name,
        List<String> servers,
        List<String> authorities,
        String key,
        String certificate,
        Instant joined,
        int mtu) {
    static final int VERSION = 1;

    static Path file(Home home) {
        return home.state().resolve("fleet/node.json");
    }

    static Optional<Identity> read(Home home) throws IOException {
        return Files.exists(file(home)) ? StoredJson.read(file(home), VERSION, Identity.class) : Optional.empty();
    }

    void write(Home home) throws IOException {
        Folders.replaceSecretly(file(home), Json.write(this));
    }

    Identity knowing(List<String> newServers, List<String> newAuthorities, int newMtu) {
        return new Identity(version, name, newServers, newAuthorities, key, certificate, joined, newMtu);
    }

    Identity certified(String newKey, String newCertificate) {
        return new Identity(version, name, servers, authorities, newKey, newCertificate, joined, mtu);
    }

    @Override
    public String toString() {
        return name;
    }
}
