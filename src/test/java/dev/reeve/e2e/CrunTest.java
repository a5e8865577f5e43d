package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.CondaTool;
import dev.reeve.testing.TestFiles;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Runs containers under the different builds of crun that hosts have. */
class CrunTest extends EndToEnd {
    private static final Path SYSCALLS = Checkout.SOURCES.resolve("src/test/resources/dev/reeve/e2e/syscalls.c");

    /** Builds {@code ./syscalls}, which any image can run. */
    static void compileSyscalls(TestBox box) {
        box.write("syscalls.c", TestFiles.read(SYSCALLS));
        box.shell("cc -static -o syscalls syscalls.c");
    }

    @AsBothUsers
    void bindsAreRecursivelyReadOnlyAndTheSeccompFilterApplies() {
        expectReadOnlyBindsAndSeccompFilter();
    }

    /** conda-forge builds crun without {@code mount_setattr}, so that build has no recursive mount options. */
    @AsBothUsers
    void bindsAreReadOnlyWithoutRecursiveMountOptions() {
        box.writeSettings("tools: {crun: '" + CondaTool.bin("crun").resolve("crun") + "'}");
        expectReadOnlyBindsAndSeccompFilter();
    }

    private void expectReadOnlyBindsAndSeccompFilter() {
        TestImages.isolateWithImage(box);
        compileSyscalls(box);
        box.shell("mkdir -p tree/inner tree/open tree/later open");
        asRoot(
                "mount --bind tree tree; mount --make-shared tree; mount -t tmpfs none tree/inner; mknod -m 666 tree/inner/zero c 1 5");

        box.up("""
                web:
                  image: box
                  command: sleep 600
                  stop_signal: SIGKILL
                  network_mode: none
                  volumes: ["./tree:/ro:ro", "./open:/ro/open", "./tree:/rw", "./syscalls:/syscalls:ro"]
                """);
        asRoot("mount -t tmpfs none tree/later; echo mounted >tree/later/file");

        assertThat(box.execIn("web", """
                        touch /ro/x /ro/inner/x /syscalls /ro/open/x /rw/inner/x 2>&1 || true
                        head -c1 /rw/inner/zero 2>&1 || true
                        cat /ro/later/file""")).isEqualTo("""
                        touch: /ro/x: Read-only file system
                        touch: /ro/inner/x: Read-only file system
                        touch: /syscalls: Read-only file system
                        head: /rw/inner/zero: Permission denied
                        mounted
                        """);
        assertThat(box.execIn("web", "/syscalls"))
                .startsWith("inet=0\nalg=1\nvsock=1\nalg with high bits=1\nclone=1\n")
                .doesNotContainPattern("32-bit alg=(?!1\n)|inet=[^0]");
        assertThat(box.reeve("doctor --quick").out()).containsPattern("containers +ok +crun version .* ran a trial");
    }

    private void asRoot(String script) {
        box.startAsTester(List.of(
                        "nsenter",
                        "--mount",
                        "--target=" + box.namespacePid(),
                        "--wdns=" + box.directory,
                        "sh",
                        "-ec",
                        script))
                .exits(0);
    }

    @Test
    void aCrunThatCannotWorkIsRefusedOrFailsTheTrial() {
        box.writeSettings("tools: {crun: '" + box.directory.resolve("crun") + "'}");
        TestImages.isolateWithImage(box);
        box.manifest("web: {image: box, command: 'true', network_mode: none}");

        installCrunWrapper("[ $1 != --version ] || exec echo crun version 0.17");
        assertThat(box.startReeve("up").exits(1).err())
                .contains("crun version 0.17 is too old", "install crun 1.5 or later");
        assertThat(box.reeve("doctor --quick").out())
                .containsPattern("containers +missing +crun version 0.17 is too old");

        installCrunWrapper(
                "[ $1 = --version ] || sed -i 's/\"defaultErrnoRet\": *38/\"defaultErrnoRet\":1/' $5/config.json");
        assertThat(box.reeve("doctor --quick").out()).contains("a trial container could not start a thread");

        installCrunWrapper("[ $1 = --version ] || sed -i 's/,\"ro\"//g' $5/config.json");
        assertThat(box.reeve("doctor --quick").out()).contains("a trial container could write to a read-only bind");
    }

    /** Installs a crun that runs this line before the real one. */
    private void installCrunWrapper(String line) {
        box.write("script", "#!/bin/sh\n" + line + "\nexec crun \"$@\"\n");
        box.shell("install script crun.new; mv crun.new crun");
    }
}
