package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Uses Debian's registry and real proxies, in namespaces with a private {@code /etc} and private addresses. */
class RegistryAccessTest extends EndToEnd {
    private static final String TLS = "tls: {certificate: server.crt, key: server.key%s}";

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    /** Nothing listens on the first and the last address of {@code registry.test}. */
    @BeforeEach
    void makeHostAndRegistry() {
        TestImages.isolate(box);
        box.shell("""
                set -e
                mkdir layers; mount -t tmpfs none layers; mkdir layers/upper layers/work
                mount -t overlay -o lowerdir=/etc,upperdir=layers/upper,workdir=layers/work none /etc
                rm -rf /etc/docker /etc/hosts
                echo multi on >/etc/host.conf
                echo 127.0.0.1 localhost >/etc/hosts
                for n in 1 2 3; do ip address add 10.9.0.$n dev lo; echo 10.9.0.$n registry.test >>/etc/hosts; done
                echo 10.9.0.2 other.test single.test >>/etc/hosts
                new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
                $new -subj /CN=authority -keyout ca.key -out ca.crt
                for who in server client; do
                  $new -CA ca.crt -CAkey ca.key -subj /CN=$who -addext basicConstraints=CA:false \\
                    -addext subjectAltName=DNS:registry.test,DNS:single.test -keyout $who.key -out $who.crt
                done""");
        serve(5000, "");
        box.shell(
                "XDG_RUNTIME_DIR=$PWD skopeo copy -q --dest-tls-verify=false oci:$IMAGES/layout:box docker://10.9.0.2:5000/box");
    }

    private void serve(int port, String tls) {
        box.write(
                port + ".yml",
                "{version: 0.1, log: {level: error}, storage: {filesystem: {rootdirectory: registry}}, http: {addr: '10.9.0.2:%d', %s}}"
                        .formatted(port, tls));
        box.start("docker-registry", "serve", port + ".yml");
        awaitPort("10.9.0.2", port);
    }

    private void awaitPort(String address, int port) {
        eventually(() -> box.shell(": </dev/tcp/" + address + "/" + port));
    }

    private TestProcess pull(String host, String... variables) {
        return box.start(
                "sh",
                "-c",
                "env " + String.join(" ", variables) + " \"$0\" image pull " + host + "/box",
                box.launcher.toString());
    }

    @Test
    void authoritiesAndClientCertificatesAreFoundWithNoRestart() {
        serve(443, TLS.formatted(""));
        serve(5001, TLS.formatted(", clientcas: [ca.crt]"));

        assertThat(pull("registry.test:5000").exits(1).err()).contains("plain HTTP", "insecure: true");
        assertThat(pull("registry.test").exits(1).err())
                .contains("is not from a trusted authority", "/etc/docker/certs.d/registry.test/ca.crt")
                .doesNotContain("trying again");

        box.shell("mkdir trusted; cp ca.crt trusted/");
        pull("registry.test", "SSL_CERT_FILE=ca.crt").exits(0);
        pull("registry.test", "SSL_CERT_DIR=/absent:$PWD/trusted").exits(0);
        assertThat(pull("other.test", "SSL_CERT_FILE=ca.crt").exits(1).err())
                .contains("the certificate of other.test:443 is not valid");
        for (String file : List.of(
                "/etc/ssl/certs/ca-certificates.crt",
                "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                "/etc/docker/certs.d/registry.test/own.crt")) {
            box.shell("mkdir -p $(dirname %1$s); { echo '# A comment'; cat ca.crt; } >>%1$s".formatted(file));
            pull("registry.test").exits(0);
            box.shell("rm " + file);
        }
        pull("registry.test").exits(1);

        String directory = "/etc/docker/certs.d/registry.test:5001";
        box.shell("mkdir %1$s; cp ca.crt %1$s".formatted(directory));
        assertThat(pull("registry.test:5001").exits(1).err()).contains("requires a client certificate");
        box.shell("cp client.crt " + directory + "/client.cert");
        assertThat(pull("registry.test:5001").exits(1).err()).contains("needs client.key beside it");
        for (String form : List.of("pkey", "ec")) {
            box.shell("openssl %s -in client.key -out %s/client.key".formatted(form, directory));
            pull("registry.test:5001").exits(0);
        }
    }

    @Test
    void proxiesServePullsInstallsAndBuildsAndTheirPasswordIsNeverShown() {
        serve(443, TLS.formatted(""));
        box.write("proxy.conf", "Port 3128\nListen 127.0.0.1\nBasicAuth ada hunter2\nLogLevel Connect\n");
        TestProcess proxy = box.start("tinyproxy", "-d", "-c", "proxy.conf");
        TestProcess socks = box.start("microsocks", "-i", "127.0.0.1", "-p", "1080", "-u", "ada", "-P", "hunter2");
        awaitPort("127.0.0.1", 3128);
        awaitPort("127.0.0.1", 1080);
        box.writeSettings("images: {registries: {'registry.test:5000': {insecure: true}}}");
        box.environment.put("SSL_CERT_FILE", box.directory.resolve("ca.crt").toString());
        String good = "http://ada:hunter%32@127.0.0.1:3128";

        assertThat(pull("registry.test", "HTTPS_PROXY=127.0.0.1:3128").exits(1).err())
                .contains("the proxy 127.0.0.1:3128 requires a login");
        assertThat(pull("registry.test", "HTTPS_PROXY=http://ada:hunter3@127.0.0.1:3128")
                        .exits(1)
                        .err())
                .contains("refuses the user and password")
                .doesNotContain("hunter");
        pull("registry.test", "https_proxy=" + good).exits(0);
        pull("registry.test:5000", "HTTP_PROXY=" + good).exits(0);
        pull("registry.test", "HTTPS_PROXY=127.0.0.1:1", "no_proxy=.test").exits(0);
        pull("single.test", "HTTPS_PROXY=socks5://ada:hunter2@127.0.0.1").exits(0);
        eventually(() -> assertThat(socks.err()).contains("single.test:443"));
        eventually(() ->
                assertThat(proxy.out()).contains("CONNECT registry.test:443", "HEAD http://registry.test:5000/v2/box"));

        box.environment.put("HTTP_PROXY", good);
        box.manifest(
                "tool: {command: tool, install: {url: 'http://other.test:5000/tool', sha256: " + "a".repeat(64) + "}}");
        assertThat(box.startReeve("up").exits(1).err()).contains("status 404");
        eventually(() -> assertThat(proxy.out()).contains("GET http://other.test:5000/tool"));

        box.environment.remove("HTTP_PROXY");
        box.reeve("image prune");
        box.stopAgent();
        box.writeSettings("install: {proxy: '" + good + "'}");
        box.write("context/Dockerfile", "FROM registry.test/box\nRUN echo via $https_proxy\n");
        box.manifest("built: {build: context, network_mode: none, scale: 0}");
        long tunnels = proxy.out()
                .lines()
                .filter(line -> line.contains("CONNECT registry.test"))
                .count();
        assertThat(box.reeve("up").err())
                .contains("via http://ada:***@127.0.0.1:3128")
                .doesNotContain("hunter");
        eventually(() -> assertThat(proxy.out()
                        .lines()
                        .filter(line -> line.contains("CONNECT registry.test"))
                        .count())
                .isGreaterThan(tunnels));

        assertThat(box.shell("grep --exclude='agent.yaml*' -rlE 'hunter(2|%32)' $REEVE_HOME -D skip; true")
                        .out())
                .isEmpty();
    }
}
