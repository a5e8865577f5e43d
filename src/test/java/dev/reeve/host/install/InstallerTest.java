package dev.reeve.host.install;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.download.DownloadEnvironment;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.base.value.ProxySettings;
import dev.reeve.base.value.ProxyUrl;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Archives come from the real tar and zip, and signatures from GnuPG. */
class InstallerTest {
    private static final byte[] PROGRAM = "#!/bin/sh\necho works\n".getBytes(UTF_8);

    @TempDir
    Path directory;

    private FileServer server;
    private InstalledPrograms programs;
    private ProxySettings proxy = ProxySettings.NONE;
    private Optional<SecretValue> token = Optional.empty();
    private final List<String> notes = new ArrayList<>();

    @BeforeEach
    void prepare() throws IOException {
        server = new FileServer();
        programs = new InstalledPrograms(directory.resolve("base"));
        Files.write(
                Files.createDirectories(directory.resolve("work/tool-1/bin")).resolve("tool"), PROGRAM);
    }

    @AfterEach
    void close() {
        server.close();
    }

    private byte[] made(String script) throws IOException, InterruptedException {
        Process shell = new ProcessBuilder("sh", "-ec", script)
                .directory(directory.resolve("work").toFile())
                .redirectError(directory.resolve("errors").toFile())
                .start();
        byte[] output = shell.getInputStream().readAllBytes();
        assertThat(shell.waitFor())
                .as(Files.readString(directory.resolve("errors")))
                .isZero();
        return output;
    }

    private Path install(String keys) throws IOException, InterruptedException {
        FakeHost host = FakeHost.withManifest("services: {web: {command: tool, install: {" + keys + "}}}");
        if (Files.exists(directory.resolve("work/key"))) {
            host.file("key", Files.readAllBytes(directory.resolve("work/key")));
        }
        ServiceSpec spec = host.load().services().getFirst();
        InstallSpec.Pin pin = new Installer(programs, directory.resolve("cache"))
                .install(
                        spec.provisions().install(),
                        token,
                        new DownloadEnvironment(proxy, List.of()),
                        false,
                        new DownloadListener() {
                            @Override
                            public void received(String file, long bytes, long total) {}

                            @Override
                            public void note(String message) {
                                notes.add(message);
                            }
                        });
        return programs.program(spec.pinned(pin).provisions().install());
    }

    private String served(byte[] content) {
        return "url: '" + server.put("/tool", content) + "', sha256: " + FileServer.sha256(content);
    }

    private String fromGitHub(String keys) {
        return "github: acme/tool, api: '" + server.url("") + "', " + keys;
    }

    private void assertRefused(String keys, String reason) throws IOException {
        List<Path> before = Directories.list(programs.base());
        assertThatThrownBy(() -> install(keys)).isInstanceOf(IOException.class).hasMessageContaining(reason);
        assertThat(Directories.list(programs.base())).isEqualTo(before);
    }

    /** The receipt's name and contents come from a release. Do not edit them. */
    @Test
    void aStoredReceiptAvoidsTheDownload() throws IOException, InterruptedException {
        String sha256 = "ab".repeat(32);
        String name = "cd".repeat(16);
        String declared = CurrentProcess.architecture() + "|null|null|{=http://127.0.0.1:1/tool}|tool|{=" + sha256
                + "}|null|null|null|null";
        Path receipts = Files.createDirectories(programs.base().resolve(".receipts"));
        Files.write(
                receipts.resolve(FileServer.sha256(declared.replace('|', '\0').getBytes(UTF_8))),
                List.of("tool", sha256, name));
        Path program = Files.write(
                Files.createDirectories(programs.base().resolve(name, "files")).resolve("tool"), PROGRAM);
        Files.createSymbolicLink(programs.base().resolve(name, "program"), Path.of("files/tool"));

        assertThat(install("url: 'http://127.0.0.1:1/tool', sha256: " + sha256)).isEqualTo(program.toRealPath());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "tar -cz tool-1",
                "tar -cJ ./tool-1",
                "tar -c --zstd tool-1",
                "tar -c --format=posix .",
                "zip -qr - tool-1",
                "cat tool-1/bin/tool",
                "gzip <tool-1/bin/tool",
                "cd tool-1; ln bin/tool real; ln -sf ../real bin/tool; chmod 6777 real; tar -cz .",
                "cd tool-1; mv bin/tool real; ln -s ../real bin/tool; zip -qry ../z .; cat ../z.zip"
            })
    void everyFormatGivesAProgramThatOnlyItsOwnerCanChange(String script) throws IOException, InterruptedException {
        Path program = install(served(made(script)));
        assertThat(program).hasBinaryContent(PROGRAM);
        assertThat((Integer) Files.getAttribute(program, "unix:mode") & 07777).isEqualTo(0755);
        assertThat(Directories.list(programs.base()))
                .noneMatch(directory -> directory.toString().contains("draft"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "oldgnu",
                "gnu",
                "posix --sparse-version=0.0",
                "posix --sparse-version=0.1",
                "posix --sparse-version=1.0"
            })
    void aSparseProgramIsUnpackedWhole(String format) throws IOException, InterruptedException {
        byte[] tar = made("for n in $(seq 30); do truncate -s ${n}00K tool-1/bin/tool; echo $n >>tool-1/bin/tool; done;"
                + " truncate -s 4M tool-1/bin/tool; tar -cSz --format=" + format + " tool-1");
        assertThat(install(served(tar))).hasSameBinaryContentAs(directory.resolve("work/tool-1/bin/tool"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '#', quoteCharacter = '"', textBlock = """
            tar -czP --transform 's,^,../../,' tool-1                                       # is outside its directory
            tar -czP $PWD/tool-1                                                            # is outside its directory
            cd tool-1/bin; zip -q - ../bin/tool                                             # is outside its directory
            ln -s /absent tool-1/a; tar -cz tool-1                                          # a link that leads outside
            ln -s ../../a tool-1/b; zip -qry z tool-1; cat z.zip                             # a link that leads outside
            ln -s . here; tar -cz here here/tool-1/bin/tool                                 # entries below the link
            ln tool-1/bin/tool b; tar -czP --transform 's,^b$,/etc/passwd,RS' b tool-1      # is outside its directory
            mkfifo tool-1/pipe; tar -cz tool-1                                              # a device or a pipe
            head -c 3000000 /dev/zero >tool-1/zeros; tar -cz tool-1                         # unpacks to more than install.max_size, 1m
            truncate -s 1G tool-1/hole; tar -cS tool-1                                      # unpacks to more than install.max_size, 1m
            head -c 3000000 /dev/zero                                                       # larger than install.max_size, 1m
            mv tool-1/bin/tool tool-1/other; tar -cz tool-1                                 # set install.program to one of 'tool-1/other'
            tar -cz --format=v7 tool-1                                                      # neither a zip
            tar -cz tool-1 | head -c 100                                                    # cannot unpack tool
            """)
    void anArchiveThatWouldEscapeOrOverflowLeavesNothing(String script, String reason)
            throws IOException, InterruptedException {
        assertRefused(served(made(script)) + ", max_size: 1m", reason);
    }

    @Test
    void aDownloadIsRetriedAndResumedAndThenNeedsNoServer() throws IOException, InterruptedException {
        String keys = served(PROGRAM);
        server.answerOnce("/tool", 503);
        server.cutOnce("/tool", 10, CompletableFuture.completedFuture(true));
        server.answerOnce("/tool", 429, "Retry-After", "1");

        assertThat(install(keys)).hasBinaryContent(PROGRAM);
        assertThat(server.requests)
                .containsExactly("/tool 503", "/tool 200", "/tool 429 bytes=10-", "/tool 206 bytes=10-");
        assertThat(notes.getLast()).endsWith("rate limited; trying again in 1s");
        server.close();
        FileTrees.remove(directory.resolve("cache"));
        assertThat(install(keys)).exists();
    }

    @Test
    void aStalePartialDownloadIsDiscardedAndACorruptFileIsNeverInstalled() throws IOException, InterruptedException {
        String keys = served(PROGRAM);
        server.put("/tool", "something else".getBytes(UTF_8));
        assertRefused(keys, "not " + FileServer.sha256(PROGRAM));

        Files.writeString(directory.resolve("cache/installs/" + FileServer.sha256(PROGRAM) + ".part"), "junk");
        assertThat(install(served(PROGRAM))).hasBinaryContent(PROGRAM);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "sha256sum ./* tool",
                "sha256sum -b --tag tool",
                "sha256sum tool | cut -c1-64",
                "for m in md5 sha256 sha512; do openssl dgst -$m tool | sed 's/([^)]*)//'; done"
            })
    void checksumFilesAreReadInEachForm(String script) throws IOException, InterruptedException {
        server.put("/tool.sums", made("cd tool-1/bin; echo a >mytool; " + script));
        assertThat(install("url: '" + server.put("/tool", PROGRAM) + "', checksums: '{asset}.sums'"))
                .exists();
    }

    @Test
    void aReleaseGivesThisMachinesAssetAndIsAskedForAgainByItsEtag() throws IOException, InterruptedException {
        String asset = "tool-1.2-" + CurrentProcess.architecture();
        server.release("acme/tool", "v1.2", Map.of(asset, PROGRAM, "tool-1.2-other", new byte[1]));
        String keys = fromGitHub("version: latest, asset: 'tool-{version}-{arch}', sha256: release");

        assertThat(install(keys)).isEqualTo(install(keys));
        assertThat(server.requests)
                .containsExactly(
                        "/repos/acme/tool/releases/latest 200",
                        "/download/v1.2/" + asset + " 200",
                        "/repos/acme/tool/releases/latest 304");
        assertRefused(fromGitHub("version: v1.2, asset: tol, sha256: release"), "has no asset 'tol'; it has '" + asset);
        assertRefused(
                fromGitHub("version: v1.2, asset: {s390x: a}, sha256: release"),
                "has nothing for " + CurrentProcess.architecture());
        assertRefused(
                fromGitHub("version: v9, asset: a, sha256: release"), "status 404; check the name and the version");

        String reset = Long.toString(Instant.now().plus(Duration.ofHours(1)).getEpochSecond());
        server.answerOnce(
                "/repos/acme/tool/releases/latest", 403, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", reset);
        assertRefused(keys, "a token in install.token_secret may raise it");
    }

    @Test
    void aTokenGoesToTheApiAndNotWhereThatRedirects() throws IOException, InterruptedException {
        try (FileServer storage = new FileServer()) {
            token = Optional.of(new SecretValue("t0ken\n".getBytes(UTF_8)));
            server.release("acme/tool", "v1", Map.of("tool", PROGRAM));
            server.answerOnce("/api/v1/tool", 302, "Location", storage.put("/blob", PROGRAM));

            assertThat(install(fromGitHub("version: v1, asset: tool, sha256: release")))
                    .exists();
            assertThat(server.requests)
                    .containsExactly(
                            "/repos/acme/tool/releases/tags/v1 200 Bearer t0ken", "/api/v1/tool 302 Bearer t0ken");
            assertThat(storage.requests).containsExactly("/blob 200");
        }
    }

    @Test
    void beyondLoopbackAProxyIsUsedAndPlainHttpIsTrustedWithNothing() throws IOException, InterruptedException {
        proxy = new ProxySettings(ProxyUrl.parse(server.url("")), List.of());
        String far = "url: 'http://far.invalid/tool', ";
        server.answerOnce("/tool", 302, "Location", "http://far.invalid/tool");
        assertRefused(served(PROGRAM), "which is not HTTPS");
        assertRefused(far + "checksums: sums", "proves nothing");
        token = Optional.of(new SecretValue("t0ken".getBytes(UTF_8)));
        assertRefused(far + "sha256: " + FileServer.sha256(PROGRAM), "a token is sent only over HTTPS");
        token = Optional.empty();
        assertThat(install(far + "sha256: " + FileServer.sha256(PROGRAM))).hasBinaryContent(PROGRAM);
    }

    @Test
    void aSignatureMustBeByTheKeyAndOfTheFileEvenIfThatIsInstalledUnsigned() throws IOException, InterruptedException {
        made("""
                export GNUPGHOME=$PWD/g; mkdir -m 700 g; trap 'gpgconf --kill all' EXIT
                gpg -q --batch --passphrase '' --quick-generate-key maker rsa2048
                gpg -q --batch --passphrase '' --quick-generate-key stranger ed25519
                cp tool-1/bin/tool .; sha256sum tool >sums
                gpg -q -u maker -ab -o good.asc tool; gpg -q -u maker -b -o sums.sig sums; gpg -q -u stranger -b -o strange.sig tool
                gpg -a --export maker >key
                """);
        for (String name : List.of("good.asc", "sums", "sums.sig", "strange.sig")) {
            server.put("/" + name, Files.readAllBytes(directory.resolve("work").resolve(name)));
        }
        String listed = "url: '" + server.url("/tool") + "', checksums: sums, key: key, checksums_signature: ";
        install(served(PROGRAM));

        assertRefused(served(PROGRAM) + ", key: key, signature: strange.sig", "is not by a key in /shop/key");
        assertRefused(served(PROGRAM) + ", key: key, signature: sums.sig", "does not match it");
        assertRefused(served(PROGRAM) + ", key: key, signature: sums", "the signature of tool is not");
        assertRefused(listed + "good.asc", "the signature of its checksum file does not match");
        assertThat(install(served(PROGRAM) + ", key: key, signature: good.asc")).exists();
        assertThat(install(listed + "sums.sig")).exists();
    }

    @Test
    void onlyProgramsThatAreUnusedAndOldArePruned() throws IOException, InterruptedException {
        List<Path> directories = new ArrayList<>();
        for (String text : List.of("old", "used", "recent")) {
            directories.add(
                    install(served(("#!" + text).getBytes(UTF_8))).getParent().getParent());
        }
        directories.add(Files.createDirectory(programs.base().resolve("foreign")));
        for (int old : List.of(0, 1, 3)) {
            Files.setLastModifiedTime(directories.get(old), FileTime.from(Instant.EPOCH));
        }
        programs.prune(Set.of(directories.get(1).getFileName().toString()));
        assertThat(directories).map(Files::exists).containsExactly(false, true, true, true);
    }
}
