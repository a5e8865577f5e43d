package dev.reeve.server.site;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.HostCommand;
import dev.reeve.base.value.Values;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.settings.Site;
import dev.reeve.server.http.ServerControl;
import dev.reeve.server.http.ServerDaemon;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** The server that gives a site's top-level nodes their specs. Closing stops it, if this object started it. */
final class ParentServer implements AutoCloseable {
    /** A node's token, and the cloud-init user data that contains it. */
    record BootstrapData(String token, String userData) {}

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

    /** Starts the server unless it is healthy. A replacement for an unhealthy server is left running afterwards. */
    void ensure() throws IOException, InterruptedException {
        ServerControl.Status status = host.destination() == null ? local.status() : remoteStatus();
        started = !status.running();
        if (!status.healthy() && host.destination() == null) {
            local.start();
        } else if (!status.healthy()) {
            host.reeve("server", "start", port()).text();
        }
    }

    private ServerControl.Status remoteStatus() throws IOException, InterruptedException {
        // The command also prints a status when it exits 1 or 2, so grep's exit code is used.
        String answer = host.withReeve("reeve server status --json \"$1\" | grep .", port())
                .text();
        try {
            return Json.read(answer, ServerControl.Status.class);
        } catch (JacksonException malformed) {
            throw new IOException(host.destination() + " answered " + Values.quote(answer), malformed);
        }
    }

    /** Returns the server's addresses, the likeliest first. Only the child can find out which it can reach. */
    List<ServerAddress> addressesFor(SshTarget child) throws IOException, InterruptedException {
        if (!declared.isLoopbackOrWildcard()) {
            return List.of(declared);
        }
        String addresses =
                host.reeve("server", "addresses", "--", child.hostName()).text();
        return addresses
                .lines()
                .map(address -> new ServerAddress(address, declared.port()))
                .toList();
    }

    BootstrapData bootstrapDataFor(Site.Machine node, ServerAddress address) throws IOException, InterruptedException {
        String name = "--node=" + node.name();
        HostCommand command =
                host.reeve("token", "--json", name, "--spec=" + node.spec(), "--cloud-init", "--server=" + address);
        JsonNode minted = Json.read(command.text(), JsonNode.class);
        return new BootstrapData(
                minted.path("token").asString(""), minted.path("user_data").asString(""));
    }

    /** Returns a spec's bundle, which the caller must close. */
    InputStream export(String spec) throws IOException, InterruptedException {
        return host.reeve("server", "export", spec).spool("");
    }

    private String port() {
        return "--port=" + declared.port();
    }

    /** Clears the interrupt flag first, so that the server is stopped after Ctrl-C too. */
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
