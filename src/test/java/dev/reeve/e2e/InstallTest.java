package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.host.install.FileServer;
import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InstallTest extends EndToEnd {
    private FileServer server;

    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @BeforeEach
    void serve() throws IOException {
        server = new FileServer();
    }

    @AfterEach
    void close() {
        server.close();
    }

    private void publish(String version) {
        byte[] script = ("#!/bin/sh\necho " + version + "\nexec sleep 600\n").getBytes(UTF_8);
        box.manifest("web: {command: tool, sandbox: true, install: {url: '%s', sha256: %s}}"
                .formatted(server.put("/" + version, script), FileServer.sha256(script)));
    }

    @Test
    void theRunningVersionIsLeftAloneUntilTheNextIsWholeAndATamperedOneIsNotStarted() {
        publish("one");
        assertThat(box.reeve("check --host").out()).contains("tool is not installed yet");
        assertThat(box.reeve("up --dry-run").out()).contains("create");
        assertThat(server.requests).isEmpty();
        assertThat(box.reeve("up").err()).contains("web: one downloaded");
        ProcessId first = box.process("web");

        publish("two");
        server.put("/two", new byte[9]);
        assertThat(box.startReeve("up").exits(1).err())
                .contains("Cannot install tool for web: two has the SHA-256", "Nothing was changed");
        publish("two");
        CompletableFuture<Boolean> release = new CompletableFuture<>();
        server.cutOnce("/two", 12, release);
        box.startReeve("up");
        eventually(() -> assertThat(TestFiles.list(box.home().resolve("cache/installs")))
                .anyMatch(file -> TestFiles.read(file).equals("#!/bin/sh\nec")));
        TestBox.kill(box.agent());
        release.complete(true);
        assertThat(box.process("web")).isEqualTo(first);
        box.reeve("up");
        assertThat(server.requests.getLast()).isEqualTo("/two 206 bytes=12-");
        assertThat(box.logs("web")).isEqualTo("one\ntwo\n");

        box.write("reeve.yaml", box.read("reeve.yaml").replace("/two", "/one"));
        assertThat(box.startReeve("up").exits(1).err()).contains("one has the SHA-256");
        publish("three");
        CompletableFuture<Boolean> late = new CompletableFuture<>();
        server.cutOnce("/three", 12, late);
        TestProcess slow = box.startReeve("up");
        eventually(() -> assertThat(server.requests).contains("/three 200"));
        publish("two");
        box.reeve("up");
        late.complete(true);
        assertThat(slow.exits(1).err()).contains("a later command changed shop");

        String program = box.execIn("web", "command -v tool").strip();
        box.start("chmod", "o+w", program).exits(0);
        assertThat(box.startReeve("restart").exits(1).err()).contains("other users can change " + program);
        box.start("ln", "-sf", "/bin/sleep", program).exits(0);
        assertThat(box.startReeve("check --host").exits(1).out()).contains("its installed program leads to", "outside");
        box.shell("rm -r \"$REEVE_HOME/state/programs\"");
        assertThat(box.startReeve("start").exits(1).err()).contains("`reeve up` fetches it again");
        box.reeve("up");
    }

    @Test
    void torRunsFromTheCatalogueWithNoNetwork() {
        box.up("""
                quiet: {use: tor, config: {disable_network: true, control_port: %d}}
                fenced: {use: tor, sandbox: {private_network: true}, config: {port: 9150, extra: {Nickname: reeve}}}
                """.formatted(TestBox.freePort()));

        assertThat(box.services())
                .allMatch(service -> service.get("health").asString().equals("healthy"));
        assertThat(box.reeve("logs --level info").out())
                .contains("DisableNetwork is set", "Opened Socks listener connection (ready) on 127.0.0.1:9150");
        assertThat(box.home().resolve("state/data/shop/quiet.1/control_auth_cookie"))
                .exists();

        box.manifest(
                "tor: {use: tor, bind_ip: 127.0.0.2, sandbox: {private_network: true}, config: {extra: {DNSPort: '0.0.0.0:5353'}}}");
        assertThat(box.startReeve("up").exits(1).err())
                .contains("DNSPort in its torrc listens on '0.0.0.0'; set it to its bind_ip, 127.0.0.2");
    }

    /** Packs each program as its project's release script does, and runs it without a network. */
    @ParameterizedTest
    @CsvSource(delimiter = '#', textBlock = """
            sing-box     # sing-box    # SagerNet/sing-box       # sing-box-1.0-linux-amd64.tar.gz # mkdir d; cp "$1" d; tar -czf "$2" d
            xray         # xray        # XTLS/Xray-core          # Xray-linux-64.zip               # zip -qj "$2" "$1"; openssl dgst -sha256 "$2" | sed 's/([^)]*)//' >"$2.dgst"
            adguard-home # AdGuardHome # AdguardTeam/AdGuardHome # AdGuardHome_linux_amd64.tar.gz  # mkdir AdGuardHome; cp "$1" AdGuardHome; tar -czf "$2" ./AdGuardHome; sha256sum ./*.gz >checksums.txt
            """)
    void theOtherEntriesInstallAndRunTheirRealPrograms(
            String entry, String program, String repository, String asset, String packing) {
        Path real = Path.of(System.getenv().getOrDefault("REEVE_TEST_PROGRAMS", "/nonexistent"), program);
        assumeTrue(
                Files.exists(real),
                "no package registry offers " + program + "; put it in the directory REEVE_TEST_PROGRAMS");
        box.start("sh", "-ec", "mkdir release; cd release; " + packing, "sh", real.toString(), asset)
                .exits(0);
        server.release(
                repository,
                "v1.0",
                TestFiles.list(box.directory.resolve("release")).stream()
                        .filter(Files::isRegularFile)
                        .collect(Collectors.toMap(file -> file.getFileName().toString(), TestFiles::bytes)));

        box.up("it: {use: %s, config: {version: v1.0}, install: {api: '%s'}, sandbox: {private_network: true}}"
                .formatted(entry, server.url("")));
        assertThat(box.service("it").get("health").asString()).isEqualTo("healthy");
        assertThat(box.reeve("logs --level info").out()).isNotEmpty();
        box.reeve("restart");
    }
}
