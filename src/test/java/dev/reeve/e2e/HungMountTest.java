package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Checks that a hung mount fails only its users, with an error that names the mount. */
class HungMountTest extends EndToEnd {
    private TestProcess server;
    private String hungMessage;

    @BeforeEach
    void makeMountPoint() {
        assumeTrue(Files.exists(Path.of("/dev/fuse")), "needs FUSE");
        TestImages.isolateWithImage(box);
        box.shell("mkdir nas; ln -s nas/app link");
        hungMessage = "the file system at " + box.directory.resolve("nas") + " does not answer";
    }

    private void hang() {
        List<String> command = new ArrayList<>(box.prefix);
        command.addAll(List.of(
                "python3",
                Checkout.SOURCES
                        .resolve("src/test/resources/dev/reeve/e2e/hung_mount.py")
                        .toString(),
                box.directory.resolve("nas").toString()));
        server = box.startAsTester(command);
        eventually(() -> assertThat(server.out()).as(server.err()).contains("mounted"));
    }

    @AfterEach
    void endHungMount() {
        if (server != null) {
            server.kill();
        }
    }

    @AsBothUsers
    void onlyTheServicesThatUseItFailAndTheNextAgentAndDownWork() {
        box.reeve("agent start");
        hang();
        box.manifest("""
                fine: {command: sleep 600, restart: always, backoff: {initial: 0s}, environment: {PATH: "/bin:%s"}}
                inside: {command: sleep 600, working_dir: nas, deploy: {replicas: 40}}
                linked: {command: sleep 600, working_dir: link}
                program: {command: [nas/tool]}
                bound: {image: box, command: sleep 600, network_mode: none, volumes: ["./nas:/data"]}
                """.formatted(box.directory.resolve("nas")));

        assertThat(box.startReeve("up").exits(1).err()).contains(hungMessage);

        for (String name : List.of("inside", "linked", "program", "bound")) {
            eventually(() ->
                    assertThat(box.events()).anyMatch(event -> event.startsWith(name) && event.contains(hungMessage)));
        }
        ProcessId first = box.process("fine");
        TestBox.kill(first);
        eventually(() -> assertThat(box.service("fine").get("pid").asInt(0)).isNotIn(0, first.pid()));

        ProcessId second = box.process("fine");
        TestBox.kill(box.agent());
        box.reeve("agent start");
        assertThat(box.process("fine")).isEqualTo(second);
        box.reeve("down");
    }

    @Test
    void aCommandThatNamesAFileOnItFailsAndLeavesTheAgentFree() {
        box.up("fine: {command: sleep 600}");
        box.write("env.yaml", "services: {web: {command: sleep 600, env_file: nas/env}}");
        box.shell("ln -s nas/override.yaml reeve.override.yaml");
        hang();

        List<TestProcess> commands = List.of(
                box.startReeve("check -f nas/reeve.yaml"),
                box.startReeve("check"),
                box.startReeve("up -p other -f env.yaml"),
                box.startReeve("status -f link/reeve.yaml"),
                box.startReeve("image load nas/image.tar"));

        commands.forEach(command -> assertThat(command.awaitExit().err()).contains(hungMessage));
        TestProcess request = box.start(
                "curl",
                "-s",
                "-w",
                "%{http_code}",
                "--unix-socket",
                box.home().resolve("run/agent.sock").toString(),
                "--json",
                "{\"directory\": \"" + box.directory.resolve("nas") + "\"}",
                "http://reeve/v1/up");
        assertThat(request.exits(0).out()).contains(hungMessage).endsWith("503");
        ProcessId agent = box.agent();
        TestBox.kill(agent);
    }

    @Test
    void aHungDirectoryInTheAgentsPathIsSkipped() {

        String usual = box.environment.get("PATH");
        box.environment.put("PATH", box.directory.resolve("nas/bin") + ":" + usual);
        box.reeve("agent start");
        box.environment.put("PATH", usual);
        assertThat(TestFiles.read(Path.of("/proc/" + box.agent().pid() + "/environ")))
                .contains("nas/bin");
        hang();

        box.up("web: {image: box, command: sleep 600, init: true}");
        ProcessId web = box.process("web");

        TestBox.kill(box.agent());
        box.reeve("agent start");
        assertThat(box.process("web")).isEqualTo(web);
        box.reeve("down");
    }

    @AsBothUsers
    void anUnkillableServiceFailsTheStopWhichFinishesLater() {
        box.up("""
                reader: {command: "until [ -e go ]; do sleep 0.1; done; exec 3<nas/file", stop_grace_period: 1s}
                """);
        ProcessId reader = box.process("reader");
        hang();
        box.write("go", "");
        eventually(() -> assertThat(TestFiles.read(Path.of("/proc/" + reader.pid() + "/wchan")))
                .matches("request_wait_answer|fuse_.*"));

        assertThat(box.startReeve("down").exits(1).err()).contains("cannot be stopped: PID " + reader.pid());
        assertThat(box.service("reader").get("reason").asString()).contains("is not responding");
        assertThat(box.startReeve("agent stop --stop-services").exits(1).err()).contains("reader.1 cannot be stopped");

        server.kill();
        eventually(() -> assertThat(box.reeve("ls").out()).doesNotContain("shop"));
    }
}
