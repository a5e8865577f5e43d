package dev.reeve.manifest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.json.Json;
import dev.reeve.manifest.keys.TopLevelKeys;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.ImageDefaults;
import dev.reeve.manifest.spec.ImagePin;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ContainerKeysTest {
    private static final ImagePin PIN = new ImagePin("sha256:1", null, "root", List.of("/data", "/own"), List.of());
    private static final ImageDefaults IMAGE = new ImageDefaults(
            List.of("entry"),
            List.of("cmd"),
            Map.of("A", "image"),
            "srv",
            "app",
            "SIGQUIT",
            new CommandLine.Shell("ping"),
            new ImageDefaults.Timing(Duration.ofSeconds(7), Duration.ZERO, 9, Duration.ZERO, Duration.ZERO));

    private static FakeHost container(String keys) {
        return FakeHost.withManifest("services:\n  web: {image: nginx, " + keys
                + "}\n  db: {command: a}\nvolumes: {data: , nfs: {driver_opts: {type: nfs}}}\n"
                + "networks: {six: {enable_ipv6: true}, lan: {driver: macvlan, driver_opts: {parent: eth0}}}");
    }

    @ParameterizedTest
    @CsvSource({
        "nginx, docker.io, library/nginx, nginx:latest",
        "index.docker.io/library/nginx:1, docker.io, library/nginx, nginx:1",
        "owner/app, docker.io, owner/app, owner/app:latest",
        "localhost/app, localhost, app, localhost/app:latest",
        "Host/app, host, app, HOST/app:latest",
        "ghcr.io:443/a/b/c:V1.2, ghcr.io:443, a/b/c, ghcr.io:443/a/b/c:V1.2",
        "docker.io/a.b/c, docker.io, a.b/c, docker.io/a.b/c:latest"
    })
    void namesAreCompletedAsDockerDoesAndReadBackTheSame(
            String text, String registry, String repository, String shortest) {
        ImageReference reference = ImageReference.parse(text);

        assertThat(List.of(reference.registry(), reference.repository())).containsExactly(registry, repository);
        assertThat(reference.toString()).isEqualTo(shortest);
        assertThat(ImageReference.parse(reference.toString())).isEqualTo(reference);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            tty: false                               | entry/cmd
            command: "a 'b c' \\\\$$d \\"\\""        | entry/a/b c/$d/
            command: []                              | entry
            entrypoint: own -x                       | own/-x
            entrypoint: '', command: [a]             | a
            """)
    void theCommandIsMadeAsInCompose(String keys, String words) {
        assertThat(container(keys).web().pinned(PIN, IMAGE).process().command().arguments())
                .containsExactly(words.split("/", -1));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            tty: false                                  | false | false
            start_timeout: 5s                           | false | false
            healthcheck: {retries: 2}                   | false | false
            healthcheck: {restart: true}                | true  | true
            healthcheck: {test: own}                    | true  | false
            healthcheck: {tcp: 1}, start_timeout: 1m    | true  | true
            """)
    void theImagesHealthCheckRestartsNothingByDefault(String keys, boolean onceReady, boolean neverReady) {
        ServiceSpec web = container(keys).web().pinned(PIN, IMAGE);

        assertThat(List.of(web.restartsWhenUnhealthy(true), web.restartsWhenUnhealthy(false)))
                .containsExactly(onceReady, neverReady);
    }

    @Test
    void theImageFillsInOnlyWhatTheServiceOmits() {
        ServiceSpec plain = container("healthcheck: {retries: 2}, volumes: ['data:/own']")
                .web()
                .pinned(PIN, IMAGE);
        ServiceSpec own = container("user: root, working_dir: /, stop_signal: TERM, healthcheck: {test: [NONE]}")
                .web()
                .pinned(PIN, IMAGE);

        assertThat(List.of(
                        plain.process().user(),
                        plain.process().workingDir(),
                        plain.process().stopSignal().toString()))
                .containsExactly("app", "/srv", "SIGQUIT");
        assertThat(List.of(plain.healthCheck().interval().toSeconds(), (long)
                        plain.healthCheck().retries()))
                .containsExactly(7L, 2L);
        assertThat(plain.requireContainer().allMounts())
                .containsExactly(
                        new Mount.Volume(null, "/data", false, true),
                        new Mount.Volume(new Mount.Named("data", "shop_data", false), "/own", false, true));
        assertThat(List.of(
                        own.process().user(),
                        own.process().workingDir(),
                        own.process().stopSignal().toString()))
                .containsExactly("root", "/", "SIGTERM");
        assertThat(own.healthCheck()).isNull();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            platform: wasi/wasm                                  | no WebAssembly runtime
            runtime: io.containerd.wasmedge.v1                   | no WebAssembly runtime
            runtime: process                                     | runs no image
            command: "a 'b"                                      | never closed
            volumes: ['dta:/data']                               | Did you mean 'data'?
            volumes: ['data:relative']                           | not an absolute path
            volumes: ['./a:/a:rshared']                          | never reach the host
            volumes: ['nfs:/a']                                  | Mount that file system on the host
            tmpfs: '/a:dev'                                      | not an option for a tmpfs
            devices: ['/dev/sda:/dev/sda:r']                     | both reading and writing
            cap_add: [NET_ADMN]                                  | Did you mean 'net_admin'?
            sysctls: [vm.swappiness=1]                           | Set it on the host
            sysctls: [net.ipv4.ip_forward=1], network_mode: host | Set it on the host
            security_opt: ['seccomp=own.json']                   | is not one of
            network_mode: 'service:db'                           | Only the network of a container
            network_mode: host, networks: [default]              | cannot be used with network_mode
            networks: [six]                                      | IPv4 only
            networks: [lan]                                      | need a subnet
            networks: {default: {ipv4_address: 10.0.0.2}}        | no subnet with this address
            networks: {default: {aliases: ["a b"]}}              | is not a valid host name
            ports: ['[::1]:80:80']                               | IPv4 addresses only
            container_name: a, scale: 2                          | 2 replicas cannot share
            sandbox: true                                        | for a process
            pull_policy: build                                   | has no 'build' key
            extends: web                                         | in a circle
            extends: {service: web, file: absent.yaml}           | Cannot read absent.yaml
            """)
    void whatCannotBeHonouredIsRefusedOnce(String keys, String message) {
        assertThat(container(keys).errors()).singleElement().asString().contains(message);
    }

    @Test
    void replicasShareNoMacAddress() {
        FakeHost alone = container("mac_address: 02:00:00:00:00:01");
        FakeHost two = container("mac_address: 02:00:00:00:00:01, scale: 2");

        assertThat(alone.web()
                        .requireContainer()
                        .networking()
                        .memberships()
                        .getFirst()
                        .mac())
                .isEqualTo("02:00:00:00:00:01");
        assertThat(two.web()
                        .requireContainer()
                        .networking()
                        .memberships()
                        .getFirst()
                        .mac())
                .isNull();
        assertThat(two.load().warnings().toString()).contains("mac_address is ignored", "2 replicas");
    }

    @Test
    void extendsAndIncludeKeepEachFilesOwnPathsAndVariables() {
        FakeHost host = FakeHost.withManifest("""
                        include: [db/compose.yaml, {path: db/compose.yaml}]
                        services:
                          web: {extends: {file: lib/base.yaml, service: app}, environment: {B: own}, volumes: [./logs:/logs], depends_on: [db]}
                        """)
                .file("lib/base.yaml", """
                        services:
                          core: {build: ., environment: [A=core, B=core], volumes: [./conf:/conf, ./logs:/logs]}
                          app: {extends: core, ports: [80]}
                        """)
                .file("db/.env", "TAG=17")
                .file(
                        "db/compose.yaml",
                        "services: {db: {image: 'postgres:$TAG', ports: [5432], volumes: [data:/data]}, tool: {command: a}}\nvolumes: {data: }");

        ServiceSpec web = host.web();
        assertThat(web.requireContainer().image().build().context()).isEqualTo("/shop/lib");
        assertThat(web.requireContainer().image().reference()).hasToString("shop-web:latest");
        assertThat(web.process().environment()).isEqualTo(Map.of("A", "core", "B", "own"));
        assertThat(web.requireContainer().mounts())
                .map(mount -> ((Mount.Bind) mount).source())
                .containsExactly("/shop/lib/conf", "/shop/logs");
        assertThat(host.service("db").requireContainer().image().reference()).hasToString("postgres:17");
        assertThat(host.service("tool").process().workingDir()).isEqualTo("/shop/db");
        assertThat(host.file("db/compose.yaml", "include: [../reeve.yaml]").errors())
                .anyMatch(error -> error.contains("in a circle"));
    }

    @Test
    void theResolvedFormReadsBackAsTheSameContainers() throws IOException {
        byte[] manifest =
                Files.readAllBytes(Path.of("src/test/resources/dev/reeve/agent/store/format-5-standalone.yaml"));
        Project project = new FakeHost().file("reeve.yaml", manifest).load();

        Project again =
                FakeHost.withManifest(Json.write(TopLevelKeys.print(project))).load();

        assertThat(again.services())
                .map(ServiceSpec::runtime)
                .isEqualTo(project.services().stream().map(ServiceSpec::runtime).toList());
    }
}
