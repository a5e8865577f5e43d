package dev.reeve.e2e;

import static dev.reeve.e2e.Sandbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class FleetPullsTest extends EndToEnd {
    private static final String IMAGE = "10.9.0.1:5000/box:1";
    private static final String INSECURE = "images: {registries: {'10.9.0.1:5000': {insecure: true}}}\n";

    @Override
    protected Who who() {
        return Who.ROOT;
    }

    private void push(String format) {
        box.shell("XDG_RUNTIME_DIR=$PWD skopeo copy -q --dest-tls-verify=false --format " + format
                + " oci:$IMAGES/layout:box docker://" + IMAGE);
    }

    @Test
    void aNodePullsThroughItsOwnProxyAndADryRunTellsOfAMovedTag() {
        try (Switch lan = new Switch(box)) {
            box.write(
                    "registry.yml",
                    "{version: 0.1, log: {level: error}, storage: {filesystem: {rootdirectory: registry}}, http: {addr: '10.9.0.1:5000'}}");
            box.write("proxy.conf", "Port 3128\nListen 10.9.0.1\nBasicAuth ada hunter2\nLogLevel Connect\n");
            box.start("docker-registry", "serve", "registry.yml");
            Job proxy = box.start("tinyproxy", "-d", "-c", "proxy.conf");
            eventually(() -> push("oci"));
            box.settings(INSECURE);
            Sandbox server = lan.addServer(11, "{grace: 1h}");
            server.shell("\"$0\" server init && \"$0\" server start");
            Sandbox node = lan.add(21);
            node.settings(INSECURE + "install: {proxy: 'ada:hunter2@10.9.0.1:3128'}");
            node.reeve("agent join 10.9.0.11 --name n1 --token "
                    + server.reeve("node token").out().strip());
            box.environment.put(
                    "REEVE_CREDENTIAL",
                    server.reeve("credential create ada").out().strip());
            box.reeve("context add prod 10.9.0.11");
            box.environment.remove("REEVE_CREDENTIAL");
            box.reeve("context use prod");

            box.up("web: {image: '" + IMAGE
                    + "', command: sleep 600, stop_signal: SIGKILL, mem_limit: 64m, network_mode: none}");
            eventually(() -> assertThat(proxy.out()).contains("GET http://10.9.0.1:5000/v2/box/blobs/"));
            assertThat(box.reeve("up --pull --dry-run").out()).contains("unchanged");

            push("v2s2");
            assertThat(box.reeve("up --pull --dry-run").out()).contains("image").doesNotContain("unchanged");
            assertThat(box.reeve("up").out()).contains("nothing changed");
            box.reeve("down");
        }
    }
}
