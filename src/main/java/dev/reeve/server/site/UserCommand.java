package dev.reeve.server.site;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.linux.HostCommand;
import dev.reeve.base.linux.LineOutputStream;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.settings.Site;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The user's script that creates or destroys a machine. A background process may keep only its stderr open. */
record UserCommand(String key, String script) {
    void run(
            SshTarget here,
            Site.Machine node,
            ServerAddress server,
            ParentServer.BootstrapData bootstrap,
            Consumer<String> notes)
            throws IOException, InterruptedException {
        Path userData = Files.writeString(Files.createTempFile("reeve-user-data-", ""), bootstrap.userData());
        Map<String, String> environment = new HashMap<>(here.environment());
        environment.put("REEVE_NODE", node.name());
        environment.put("REEVE_ADDRESS", node.address());
        environment.put("REEVE_SPEC", requireNonNullElse(node.spec(), ""));
        environment.put("REEVE_SERVER", server.toString());
        environment.put("REEVE_TOKEN", bootstrap.token());
        environment.put("REEVE_USER_DATA", userData.toString());
        LineOutputStream stderr = new LineOutputStream(
                line -> notes.accept(bootstrap.token().isEmpty() ? line : line.replace(bootstrap.token(), "[token]")));
        try {
            int code = new HostCommand(List.of("/bin/sh", "-c", "exec >&2\n" + script), environment, here.directory())
                    .run(InputStream.nullInputStream(), OutputStream.nullOutputStream(), stderr);
            if (code != 0) {
                throw new IOException("its " + key + " command exited with code " + code);
            }
        } finally {
            Files.deleteIfExists(userData);
        }
    }
}
