package dev.reeve.host.image.unpack;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.value.Sha256;
import dev.reeve.e2e.TestImages;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class LayerUnpackerTest {
    private static final String LISTING = """
            cd "$0"
            find . -mindepth 1 -printf '%p %y %m %U:%G %n %l %T@\\n' | sort
            find . -type f -exec sha256sum {} + | sort
            find . -type c -exec stat -c '%n %t:%T' {} +
            find . | sort | xargs -d '\\n' getfattr -h -d -m - -e hex
            """;

    @TempDir
    Path directory;

    private Path unpack(TarMaker... layers) throws IOException {
        List<String> arguments = new ArrayList<>();
        for (TarMaker layer : layers) {
            arguments.add(Files.write(directory.resolve("layer" + arguments.size()), layer.bytes())
                    .toString());
            arguments.add("sha256:" + Sha256.of(layer.bytes()));
        }
        Path root = Files.createTempDirectory(directory, "root");
        LayerUnpacker.unpack(root, CurrentProcess.uid() != 0, arguments);
        return root;
    }

    private String run(String script, Path argument) throws IOException, InterruptedException {
        Process process = new ProcessBuilder("sh", "-ec", "export LC_ALL=C; " + script, argument.toString())
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), ISO_8859_1);
        assertThat(process.waitFor()).as(output).isZero();
        return output;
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
    void sparseFilesKeepTheirBytesAndTheirHoles(String format) throws IOException, InterruptedException {
        run("""
                cd "$0"; mkdir made root; cd made; long=$(printf %%0120d 1)
                for n in $(seq 60); do truncate -s ${n}00K $long; echo $n >>$long; done
                truncate -s 8M $long; truncate -s 20G hole; echo plain >last
                tar -cS --format=%s -f ../layer $long hole last""".formatted(format), directory);
        Path layer = directory.resolve("layer");

        LayerUnpacker.unpack(
                directory.resolve("root"),
                CurrentProcess.uid() != 0,
                List.of(layer.toString(), "sha256:" + Sha256.of(layer)));

        assertThat(run("cd $0; diff -r -x hole made root; stat -c %s root/hole; du -sk root | cut -f1", directory))
                .matches((20L << 30) + "\n\\d{1,3}\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"0,5", "0,3", "8,4", "4,2,0,2", "0,2,1,2", "-1,4", "0", "9223372036854775807,4", "a,b"})
    void aSparseMapThatDoesNotFitItsFileIsRefused(String map) {
        TarMaker layer =
                new TarMaker().entry("f", '0', 0644, "data", Map.of("GNU.sparse.size", "10", "GNU.sparse.map", map));
        assertThatThrownBy(() -> unpack(layer)).hasMessageContaining("damaged");
    }

    @Test
    @Tag("e2e")
    void aRootEqualsUmocisFileForFile() throws IOException, InterruptedException {
        assumeTrue(CurrentProcess.uid() == 0, "only root can give files their owners");
        String capability = "\1\0\0\2\u0080$" + "\0".repeat(14);
        Path root = unpack(
                new TarMaker()
                        .directory("usr")
                        .directory("usr/lib")
                        .link("lib", "/usr/lib")
                        .entry(
                                "closed",
                                '5',
                                0500,
                                "",
                                Map.of("uid", "3000000", "gid", "7", "SCHILY.xattr.user.old", "1"))
                        .entry(
                                "closed/ping",
                                '0',
                                04755,
                                "elf",
                                Map.of("uid", "5", "mtime", "12.5", "SCHILY.xattr.security.capability", capability))
                        .hardLink("closed/twin", "closed/ping")
                        .entry("zero", '3', 0666, "", Map.of())
                        .entry("pipe", '6', 0600, "", Map.of())
                        .file("caf\u00e9 " + "long".repeat(50), "not UTF-8")
                        .directory("gone")
                        .file("gone/a", "")
                        .directory("emptied")
                        .directory("emptied/sub")
                        .file("emptied/sub/old", "")
                        .file("emptied/old", "")
                        .directory("was-folder")
                        .file("was-folder/a", "")
                        .file("was-file", "")
                        .file("replaced", "old")
                        .hardLink("survivor", "replaced"),
                new TarMaker()
                        .file(".wh.gone", "")
                        .file(".wh.never-there", "")
                        .directory("emptied")
                        .directory("emptied/sub")
                        .file("emptied/sub/new", "")
                        .file("emptied/.wh..wh..opq", "")
                        .file("emptied/later", "")
                        .directory("emptied/sub") // or else umoci leaves it with the time of the unpacking
                        .file("was-folder", "now a file")
                        .directory("was-file")
                        .file("replaced", "new")
                        .file(".wh.replaced", "")
                        .file("lib/through", "a link")
                        .hardLink("from-below", "closed/ping")
                        .entry("closed", '5', 01777, "", Map.of("SCHILY.xattr.user.new", "\u00ff")));
        run("""
                cd "$0"; umoci init --layout oci; umoci new --image oci:a
                for layer in layer0 layer2; do umoci raw add-layer --image oci:a $layer; done
                umoci unpack --image oci:a bundle""", directory);

        assertThat(run(LISTING, root))
                .contains("security.capability=0x010000028024", "./usr/lib/through")
                .isEqualTo(run(LISTING, directory.resolve("bundle/rootfs")));
    }

    @Test
    @Tag("e2e")
    void realImagesEqualUmocisToo() throws IOException, InterruptedException {
        Path layout = TestImages.directory().resolve("layout");
        JsonNode manifest = Json.read(run("skopeo inspect --raw oci:$0:postgres", layout), JsonNode.class);
        JsonNode config = Json.read(run("skopeo inspect --config oci:$0:postgres", layout), JsonNode.class);
        List<String> arguments = new ArrayList<>();
        for (int i = 0; i < manifest.get("layers").size(); i++) {
            arguments.add(layout + "/blobs/"
                    + manifest.at("/layers/" + i + "/digest").asString().replace(':', '/'));
            arguments.add(config.at("/rootfs/diff_ids/" + i).asString());
        }
        Path root = Files.createDirectory(directory.resolve("root"));
        LayerUnpacker.unpack(root, false, arguments);
        run("umoci unpack --image " + layout + ":postgres $0/bundle", directory);

        assertThat(run(LISTING, root)).contains("initdb").isEqualTo(run(LISTING, directory.resolve("bundle/rootfs")));
    }

    @Test
    void noEntryLandsOutsideTheRoot() throws IOException {
        Path outside = Files.createDirectory(directory.resolve("outside"));
        Path victim = Files.writeString(outside.resolve("victim"), "untouched");
        Object mode = Files.getAttribute(victim, "unix:mode");

        Path root = unpack(
                new TarMaker()
                        .file("../outside/dots", "")
                        .file(outside + "/absolute", "")
                        .link("out", outside.toString())
                        .file("out/linked", "")
                        .link("up", "../../../..")
                        .file("up/outside/climbed", "")
                        .link("nowhere", "../made/by/link")
                        .file("nowhere/file", "")
                        .link("over", victim.toString())
                        .entry("over", '0', 0777, "overwritten", Map.of()),
                new TarMaker().file("out/.wh.victim", "").file("up/outside/.wh..wh..opq", ""));

        assertThat(outside.toFile().list()).containsExactly("victim");
        assertThat(victim).hasContent("untouched");
        assertThat(Files.getAttribute(victim, "unix:mode")).isEqualTo(mode);
        assertThat(root.resolve("." + outside)).isDirectoryContaining("glob:**/linked");
        assertThat(root.resolve("made/by/link/file")).exists();
        assertThatThrownBy(() ->
                        unpack(new TarMaker().link("out", outside.toString()).hardLink("mine", "out/victim")))
                .hasMessageContaining("'mine': no such file");
        assertThatThrownBy(() -> unpack(new TarMaker().directory("a").file("a/.wh...", "")))
                .hasMessageContaining("names no file");
    }

    @Test
    void aLayerThatIsNotTheNamedOneOrIsCutShortIsRefused() throws IOException {
        byte[] layer = new TarMaker().file("a", "b".repeat(2000)).bytes();
        List<String> wrong =
                List.of(Files.write(directory.resolve("whole"), layer).toString(), "sha256:" + "0".repeat(64));
        List<String> cut = List.of(
                Files.write(directory.resolve("cut"), Arrays.copyOf(layer, 2000))
                        .toString(),
                "");

        assertThatThrownBy(() -> LayerUnpacker.unpack(directory, true, wrong))
                .hasMessageContaining("layer 1: it is not the one");
        assertThatThrownBy(() -> LayerUnpacker.unpack(directory, true, cut)).hasMessageContaining("cut short");
    }
}
