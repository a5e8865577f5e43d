package dev.reeve.server.provisioning;

import dev.reeve.base.value.ShellWords;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.trust.ServerKeyStore;
import java.io.IOException;
import java.nio.file.Files;

/** Generates cloud-init user data that installs Reeve and applies a node's spec. The machine needs only curl. */
public final class CloudInitUserData {
    private static final String DIRECTORY = "/run/reeve-bootstrap";

    private CloudInitUserData() {}

    /** The token is stored in files that only root can read, and is never a command's argument. */
    public static String of(ServerAddress server, String token, ServerKeyStore keyStore) throws IOException {
        String script = """
                #!/bin/sh
                set -eu
                cd %1$s
                trap 'rm -rf %1$s' EXIT
                export HOME=/root REEVE_SERVER=%2$s REEVE_TOKEN=%3$s
                printf 'Authorization: Bearer %%s\\n' "$REEVE_TOKEN" >header
                curl --fail --silent --show-error --retry 60 --retry-delay 5 --retry-connrefused --cacert ca.crt \\
                  --noproxy '*' --connect-to %4$s --header @header --output reeve.tar.gz https://%5$s/reeve.tar.gz
                sh install /opt/reeve /usr/local/bin <reeve.tar.gz
                cd /
                /usr/local/bin/reeve config --fetch
                """.formatted(
                        DIRECTORY,
                        ShellWords.quote(server.toString()),
                        token,
                        ShellWords.quote("::" + server.authority()),
                        ServerKeyStore.COMMON_NAME);
        String files = file("ca.crt", Files.readString(keyStore.authorityFile()))
                + file("install", RuntimeTarball.installScript())
                + file("run", script);
        return "#cloud-config\nwrite_files:\n" + files + "runcmd:\n  - [sh, " + DIRECTORY + "/run]\n";
    }

    private static String file(String name, String text) {
        return "  - path: " + DIRECTORY + "/" + name + "\n    permissions: \"0600\"\n    content: |\n" + text.indent(6);
    }
}
