package dev.reeve.server.site;

import dev.reeve.base.json.Json;
import dev.reeve.base.value.Values;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.Site;
import dev.reeve.server.http.ServerControl;
import dev.reeve.server.http.ServerDaemon;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** The server that a site's top nodes get their specs from. Closing this stops it, if this started it. */
final class ParentServer implements AutoCloseable {
    /** A node's token, and the user-data that has it. */
    record Papers(String token, String userData) {}

    private final SshTarget host;
    private final ServerAddress declared;
    private final ServerControl local;
    private boolean started;

    ParentServer(SshTarget host, ServerAddress declared, ReeveHome home) {
        this.host = host;
        this.declared = declared;
        this.local = new ServerControl(
                new ServerDaemon.Options(home, host.build(), host.environment(), declared.port(), null, null, true));
    }

    /** One that ran but did not answer is replaced, and is still its user's. */
    void ensure() throws IOException, InterruptedException {
        ServerControl.Sight sight = host.destination() == null ? local.status() : remoteStatus();
        started = !sight.running();
        if (!sight.healthy() && host.destination() == null) {
            local.start();
        } else if (!sight.healthy()) {
            host.reeve("server", "start", port()).text();
        }
    }

    private ServerControl.Sight remoteStatus() throws IOException, InterruptedException {
        // It exits 1 or 2 with an answer too.
        String answer = host.withReeve("reeve server status --json \"$1\" | grep .", port())
                .text();
        try {
            return Json.read(answer, ServerControl.Sight.class);
        } catch (JacksonException malformed) {
            throw new IOException(host.destination() + " answered " + Values.quote(answer), malformed);
        }
    }

    /** Where a child may find it, the likeliest first. Only the child can tell which of them it reaches. */
    List<ServerAddress> addressesFor(SshTarget child) throws IOException, InterruptedException {
        return !declared.meansItself()
                ? List.of(declared)
                : host.reeve("server", "addresses", "--", child.hostName())
                        .text()
                        .lines()
                        .map(address -> new ServerAddress(address, declared.port()))
                        .toList();
    }

    Papers papersFor(Site.Place node, ServerAddress address) throws IOException, InterruptedException {
        JsonNode minted = Json.read(
                host.reeve(
                                "token",
                                "--json",
                                "--node=" + node.name(),
                                "--spec=" + node.spec(),
                                "--cloud-init",
                                "--server=" + address)
                        .text(),
                JsonNode.class);
        return new Papers(
                minted.path("token").asString(""), minted.path("user_data").asString(""));
    }

    /** A file with a spec's parcel, which the caller deletes. */
    Path export(String spec) throws IOException, InterruptedException {
        Path file = Files.createTempFile("reeve-parcel-", "");
        boolean whole = false;
        try (OutputStream output = Files.newOutputStream(file)) {
            host.reeve("server", "export", spec).run(InputStream.nullInputStream(), output);
            whole = true;
            return file;
        } finally {
            if (!whole) {
                Files.delete(file);
            }
        }
    }

    private String port() {
        return "--port=" + declared.port();
    }

    /** An interrupt is what may have brought it here, and must not cut this short. */
    @Override
    public void close() throws IOException {
        boolean interrupted = Thread.interrupted();
        try {
            if (started && host.destination() == null) {
                local.stop();
            } else if (started) {
                host.reeve("server", "stop", port()).text();
            }
        } catch (InterruptedException again) {
            interrupted = true;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
