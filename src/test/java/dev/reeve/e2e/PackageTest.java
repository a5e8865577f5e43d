package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Installs both packages on a machine without Java, whose system directories are private overlays. */
@Tag("e2e")
@Tag("lab")
@Order(EndToEnd.SLOW)
class PackageTest {
    /** Builds are identified only by the name of their directory, so a renamed copy counts as an upgrade. */
    private static final String NEWER = "ffffffffffff";

    private static final String COUNTER = """
            counter:
              command: n=0; while :; do echo $$((n += 1)); sleep 0.02; done
              healthcheck: {test: echo >>probes, interval: 100ms, retries: 1, timeout: 1m}
            """;

    private static Path packages;
    private static Path unpacked;
    private static String build;

    @BeforeAll
    static void makePackages() {
        packages = TestPackages.directory();
        unpacked = TestFiles.list(packages).stream()
                .filter(file -> file.getFileName().toString().matches("reeve-[0-9.]+"))
                .findAny()
                .orElseThrow();
        build = Checkout.plainClient().getParent().getFileName().toString();
    }

    private static void enterBareMachine(TestBox box) {
        box.environment.keySet().removeAll(List.of("REEVE_SANITIZE", "REEVE_JAVA_HOME"));
        box.environment.putAll(
                Map.of("PACKAGES", packages.toString(), "UNPACKED", unpacked.toString(), "OLD", build, "NEW", NEWER));
        box.inMountNamespace("""
                mount -t tmpfs none /run
                [ ! -d /sys/kernel/security ] || mount -t tmpfs none /sys/kernel/security # no profile is loaded
                for directory in /usr /etc /var /lib; do
                  [ ! -L $directory ] || continue
                  mkdir -p /run/upper$directory /run/work$directory
                  mount -t overlay -o lowerdir=$directory,upperdir=/run/upper$directory,workdir=/run/work$directory none $directory
                done
                rm -rf /var/lib/man-db/auto-update /usr/lib/jvm /etc/dpkg/dpkg.cfg.d
                [ ! -d '%1$s' ] || mount -t tmpfs none '%1$s'""".formatted(System.getProperty("java.home")));
    }

    /**
     * Checks that the agent is new, the service is unchanged, and the agent can probe, enter and stop it through the
     * old shim.
     */
    private static void expectUpgraded(TestBox box, ProcessId counter) {
        assertThat(box.reeve("agent status --json").json().at("/agent/build").asString())
                .isEqualTo(NEWER);
        assertThat(box.process("counter")).isEqualTo(counter);
        assertThat(box.execIn("counter", "echo in")).isEqualTo("in\n");
        int probes = box.read("probes").length();
        eventually(() -> assertThat(box.read("probes")).hasSizeGreaterThan(probes));
        box.reeve("stop");
        assertThat(counter.isAlive()).isFalse();
        List<String> lines =
                box.logs("counter").lines().filter(line -> line.matches("\\d+")).toList();
        assertThat(lines)
                .isNotEmpty()
                .isEqualTo(IntStream.rangeClosed(1, lines.size())
                        .mapToObj(Integer::toString)
                        .toList());
    }

    @Test
    void theDebInstallsUpgradesAndCanBeRemovedOnlyWhenNothingRuns() throws IOException {
        try (TestBox box = new TestBox(TestUser.ROOT);
                TestBox user = new TestBox(TestUser.PLAIN_USER)) {
            enterBareMachine(box);
            user.prefix.addAll(
                    List.of("nsenter", "--mount", "--target=" + box.namespacePid(), "--wdns=" + user.directory));
            box.shell("""
                    set -e
                    dpkg -i $PACKAGES/reeve.deb
                    dpkg --verify reeve
                    dpkg-deb --raw-extract $PACKAGES/reeve.deb /run/newer
                    mv /run/newer/usr/lib/reeve/dist/{$OLD,$NEW}
                    sed -i s/$OLD/$NEW/ /run/newer/DEBIAN/*
                    dpkg-deb -Znone --build /run/newer""");
            Path checkout = box.launcher;
            try {
                box.launcher = Path.of("/usr/bin/reeve");
                user.launcher = box.launcher;
                expectManualAndCompletions(box);
                expectOnlyProfilesThatTheParserReads(box);
                upgradeAndRemove(box, user);
            } finally {
                for (TestBox each : List.of(box, user)) {
                    each.prefix.clear();
                    each.launcher = checkout;
                    each.environment.put("REEVE_JAVA_HOME", System.getProperty("java.home"));
                }
            }
        }
    }

    private static void expectManualAndCompletions(TestBox box) {
        TestProcess manual = box.shell("man --warnings reeve reeve-up reeve-agent-install");
        assertThat(manual.out()).contains("reeve-status(1)", "--pull [POLICY]", "reeve up --dry-run", "--user");
        assertThat(manual.err()).isEmpty();
        box.shell("\"$0\" schema | cmp - /usr/share/reeve/reeve.schema.json");
        assertThat(box.shell("fish -c 'complete -C \"reeve agent unins\"'").out())
                .contains("uninstall");
        assertThat(box.shell("zsh -fc 'autoload compinit; compinit -uD; echo $_comps[reeve]'")
                        .out())
                .isEqualTo("_reeve\n");
        assertThat(box.shell("systemd-analyze verify /lib/systemd/system/reeve-*.s{ervice,ocket} 2>&1")
                        .out())
                .doesNotContain("reeve");
    }

    /**
     * Simulates installing AppArmor after Reeve. The user namespace profile needs version 4, and would break an older
     * version's service.
     */
    private static void expectOnlyProfilesThatTheParserReads(TestBox box) {
        box.shell("""
                set -e
                cp %1$s/apparmor_parser /usr/sbin/; cp -a %1$s/apparmor.d /etc/
                dpkg-trigger --by-package=apparmor /etc/apparmor.d/abi; dpkg --triggers-only reeve
                test -f /etc/apparmor.d/reeve-container
                if [ -e /etc/apparmor.d/abi/4.0 ]; then test -f /etc/apparmor.d/reeve-userns; else test ! -L /etc/apparmor.d/reeve-userns; fi
                "$0" doctor --apparmor-profile userns | cmp - /usr/share/reeve/apparmor/reeve-userns
                grep -F '"/usr/lib/reeve/*/reeve-shim"' /usr/share/reeve/apparmor/reeve-userns""".formatted(TestAppArmor.directory()));
    }

    private static void upgradeAndRemove(TestBox box, TestBox user) {
        box.up(COUNTER);
        user.up(COUNTER);
        ProcessId counter = box.process("counter");
        ProcessId usersCounter = user.process("counter");

        box.shell("dpkg -i /run/newer.deb");

        expectUpgraded(box, counter);
        assertThat(user.reeve("agent status").out()).contains(build);
        int probes = user.read("probes").length();
        eventually(() -> assertThat(user.read("probes")).hasSizeGreaterThan(probes));
        assertThat(user.reeve("up").err()).contains("Replaced the agent");
        assertThat(box.start("dpkg", "--remove", "reeve").exits(1).err())
                .contains("nobody, PID", "reeve agent stop --stop-services");
        expectUpgraded(user, usersCounter);

        box.reeve("agent stop");
        user.reeve("agent stop");
        assertThat(box.shell(
                                "dpkg --purge reeve >&2; find /usr/bin /usr/lib /lib/systemd /etc/apparmor.d -maxdepth 2 -name 'reeve*'")
                        .out())
                .isEmpty();
    }

    @Test
    void theTarballRunsInPlaceAndAPlainUserInstallsAndUpgradesIt() throws IOException {
        try (TestBox box = new TestBox(TestUser.PLAIN_USER)) {
            enterBareMachine(box);
            box.launcher = unpacked.resolve("reeve");
            assertThat(box.reeve("--version").out()).contains(build);

            box.shell("$UNPACKED/install && cp -a $UNPACKED/$OLD $NEW");
            box.launcher = box.directory.resolve(".local/bin/reeve");
            box.up(COUNTER);
            ProcessId counter = box.process("counter");
            assertThat(TestFiles.read(Path.of("/proc/" + box.agent().pid() + "/maps")))
                    .as("the start-up cache works in another directory")
                    .contains("reeve.aot");

            box.shell("$NEW/install");

            Path old = box.directory.resolve(".local/lib/reeve").resolve(build);
            assertThat(old).as("its shim still runs").exists();
            expectUpgraded(box, counter);
            box.shell("$NEW/install");
            assertThat(old).doesNotExist();
            assertThat(box.directory.resolve(".local/share/man/man1/reeve.1")).exists();
        }
    }

    @Test
    void theTarballRunsOnAProcessorWithoutAvx() throws IOException {
        assumeTrue(System.getProperty("os.arch").equals("amd64"), "only x86-64 has AVX to lack");
        try (TestBox box = new TestBox(TestUser.PLAIN_USER)) {
            List<String> command = new ArrayList<>(List.of("qemu-x86_64", "-cpu", "Nehalem"));
            // This mode refuses to start without the cache.
            command.addAll(new BuildDirectory(unpacked.resolve(build))
                    .java(List.of("-XX:AOTMode=on"), "dev.reeve.Main", List.of("--version")));

            assertThat(box.start(command.toArray(String[]::new)).exits(0).out()).contains(build);
        }
    }

    @Test
    void theTarballHoldsTheManualAndNoBuildTools() {
        for (String file : List.of("README.md", "docs/getting-started/install.md", "examples/hello/reeve.yaml")) {
            assertThat(unpacked.resolve(file))
                    .hasSameTextualContentAs(Checkout.root().resolve(file));
        }
        assertThat(unpacked.resolve(build).resolve("tools")).doesNotExist();
    }

    @Test
    void everyLibraryHasItsLicenceNamed() throws IOException {
        Path files = unpacked.resolve(build);
        List<String> named = Files.readAllLines(files.resolve("licences/README")).stream()
                .map(line -> line.split(" ", 2)[0])
                .filter(word -> word.endsWith("-"))
                .toList();

        assertThat(TestFiles.list(files.resolve("lib")))
                .map(jar -> jar.getFileName().toString())
                .isNotEmpty()
                .allMatch(jar -> named.stream().anyMatch(jar::startsWith), "is in licences.txt");
        assertThat(files.resolve("licences")).isDirectoryRecursivelyContaining("glob:**/commons-io-*/NOTICE.txt");
        assertThat(files.resolve("runtime/legal/java.base/LICENSE")).isNotEmptyFile();
    }
}
