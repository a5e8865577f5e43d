package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Order(EndToEnd.SLOW)
class LauncherTest extends EndToEnd {
    /**
     * Makes a fresh clone at a path with a space, and runs it through a link. It builds with this user's Maven and its
     * cache.
     */
    private Path cloneAndLink() {
        box.shell("mkdir 'my clone' bin && ln -s '../my clone/reeve' bin/reeve");
        box.launcher = box.directory.resolve("bin/reeve");
        box.environment.remove("REEVE_SANITIZE");
        System.getenv().forEach(box.environment::putIfAbsent);
        box.environment.putAll(Map.of("HOME", System.getProperty("user.home"), "PATH", System.getenv("PATH")));
        return Checkout.copyTo(box.directory.resolve("my clone"));
    }

    @Test
    @Tag("lab")
    void itBuildsOnlyWhenSourcesChangeAndAnUpgradeTouchesNoService() {
        Path clone = cloneAndLink();
        Checkout.copyBuild(Checkout.root(), clone);
        assertThat(box.up("web: {command: sleep 600}").err()).doesNotContain("building");
        ProcessId web = box.process("web");
        ProcessId agent = box.agent();
        box.shell("touch 'my clone/pom.xml'");
        assertThat(box.reeve("status").err()).isEmpty();

        Path help = clone.resolve("src/main/java/dev/reeve/cli/RootCommand.java");
        TestFiles.write(help, TestFiles.read(help).replace("Keeps the services", "Tends the services"));

        TestProcess rebuilt = box.reeve("--help");
        assertThat(rebuilt.err()).contains("building");
        assertThat(rebuilt.out()).contains("Tends the services");
        assertThat(box.reeve("status").out()).contains("PID " + agent.pid());
        assertThat(box.reeve("up").err()).contains("Replaced the agent");
        assertThat(agent.isAlive()).isFalse();
        assertThat(box.process("web")).isEqualTo(web);
        box.reeve("down");
        assertThat(web.isAlive()).isFalse();
    }

    @Test
    void itReportsMissingTools() {
        Path built = box.launcher;
        cloneAndLink();

        assertThat(box.start("env", "REEVE_JAVA_HOME=/usr", "CC=no-such-cc", box.launcher.toString(), "status")
                        .exits(1)
                        .err())
                .contains("a JDK 25 is needed", "needs a C compiler");

        box.launcher = built;
    }

    @Test
    void itSkipsAnOlderJavaHome() {
        box.shell("mkdir -p old/bin && echo 'JAVA_VERSION=\"17.0.1\"' >old/release && ln -s /bin/true old/bin/javac");
        String path = box.directory.resolve("old/bin") + ":" + System.getProperty("java.home") + "/bin:/usr/bin:/bin";

        TestProcess found = box.start(
                "env",
                "-u",
                "REEVE_JAVA_HOME",
                "JAVA_HOME=old",
                "PATH=" + path,
                Checkout.root().resolve("scripts/find-jdk").toString());

        assertThat(found.exits(0).out()).isEqualTo(System.getProperty("java.home") + "\n");
    }
}
