package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Tests sites and {@code -H}. The tests are long, because making and installing the tarball is most of their cost. */
@Tag("lab")
@Order(EndToEnd.SLOW)
class SiteTest extends EndToEnd {
    /** Applies user data as cloud-init would. */
    private static final String CLOUD = """
            import os, subprocess, sys, yaml
            data = yaml.safe_load(sys.stdin)
            for file in data["write_files"]:
                os.makedirs(os.path.dirname(file["path"]), exist_ok=True)
                open(file["path"], "w").write(file["content"])
            for command in data["runcmd"]:
                subprocess.run(command, check=True)
            """;

    private SshHosts lan;

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    private static List<String> results(TestProcess job) {
        return job.json()
                .get("results")
                .valueStream()
                .map(result -> String.join(
                        " ",
                        result.get("node").asString(),
                        result.get("step").asString(),
                        result.get("result").asString()))
                .toList();
    }

    private void expectNothingOn(String... machines) {
        for (String machine : machines) {
            eventually(() -> assertThat(lan.processesOn(machine)).as(machine).isEmpty());
        }
    }

    @Test
    @Timeout(value = 10, unit = TimeUnit.MINUTES)
    void aTreeOfBareMachinesIsBroughtUpAndTakenDownAndEachServerIsLeftAsItWasFound() throws IOException {
        lan = new SshHosts(box);
        String hub = lan.boot("hub", 1, "");
        String leaf = lan.boot("leaf", 2, hub);
        String fresh = lan.add("fresh", 3, "");
        box.write("cloud.py", CLOUD);
        box.shell("""
                set -e
                "$0" server init
                git init -qb main app; echo 'echo from the repository; exec sleep 600' >app/run
                echo "repositories: {app: $PWD/app}" >$REEVE_HOME/etc/server.yaml
                cd $REEVE_HOME/etc/specs
                echo 'services: {web: {command: sleep 600}}' >web.yaml
                echo '{repository: {name: app, ref: _working}, services: {app: {command: test -e ready && sh run, restart: no}}}' >app.yaml""");
        box.write("site.yaml", """
                server: https://127.0.0.1:44443
                nodes:
                  hub:
                    address: hub
                    spec: app
                    mode: push
                    nodes:
                      leaf: {address: root@10.9.2.2, spec: app}
                  fresh:
                    address: 10.9.3.2
                    spec: web
                    create: |
                      set -e
                      echo "$REEVE_NODE $REEVE_SERVER" >>made
                      cloud-init schema --config-file "$REEVE_USER_DATA"
                      REEVE_HOME=$PWD/fresh/reeve %1$s /usr/bin/python3 ../cloud.py <"$REEVE_USER_DATA"
                      %1$s /usr/sbin/sshd -f sshd_config
                    destroy: test ! -e fresh/sshd.pid || kill $(cat fresh/sshd.pid)
                """.formatted(fresh));

        assertThat(results(box.startReeve("site create --json").exits(1)))
                .containsExactlyInAnyOrder("fresh create ok", "hub create failed", "hub/leaf create skipped");
        box.startReeve("server status").exits(1);
        box.write("app/ready", "");
        TestProcess created = box.reeve("site create --json");

        assertThat(results(created))
                .containsExactlyInAnyOrder("fresh create ok", "hub create ok", "hub/leaf create ok");
        assertThat(created.err())
                .contains(
                        "hub/leaf: got the spec app from https://10.9.2.1:44443",
                        "fresh: got the spec web from https://10.9.3.1:44443");
        assertThat(box.read("made")).as("made once").isEqualTo("fresh https://10.9.3.1:44443\n");
        assertThat(box.read("leaf/reeve/log/app/app.1/current.log")).isEqualTo("from the repository\n");
        box.start("sh", "-c", leaf + " busybox ping -c1 -W1 10.9.1.1").exits(1);
        assertThat(lan.processesOn("hub")).noneMatch(command -> command.contains(" serve "));

        int own = box.reeve("server start --json").json().get("pid").asInt();
        assertThat(results(box.reeve("site test --json")))
                .hasSize(9)
                .allMatch(result -> result.endsWith(" ok"))
                .containsSubsequence("hub/leaf destroy ok", "hub destroy ok");
        assertThat(box.reeve("server status --json").json().get("pid").asInt())
                .as("the user's own is left running")
                .isEqualTo(own);
        box.reeve("server stop");
        expectNothingOn("hub", "leaf", "fresh");

        box.write("doubt.yaml", """
                defaults: {spec: web, create: touch ran, destroy: touch ran}
                nodes: {locked: {address: nobody-there@hub}, silent: {address: 10.9.3.2, create: "false", nodes: {child: {address: x}}}}""");
        box.startReeve("site create -M doubt.yaml").exits(1);
        assertThat(box.startReeve("site destroy -M doubt.yaml").exits(1).out())
                .contains("Permission denied", "only way to its children");
        assertThat(box.directory.resolve("ran")).doesNotExist();

        aServerOnAnotherHostOutlivesItsConnectionAndIsStoppedAtAnInterrupt();
        everydayCommandsReachAnotherAgent();
        expectNothingOn("hub");
    }

    private void aServerOnAnotherHostOutlivesItsConnectionAndIsStoppedAtAnInterrupt() {
        box.reeve("-H hub server start");
        box.reeve("-H hub server status");
        box.reeve("-H hub server stop");
        box.write(
                "slow.yaml",
                "nodes: {slow: {address: 10.9.3.2, spec: app, create: 'echo $$ >slow.pid; exec sleep 600'}}");

        TestProcess operator = box.startReeve("site create -M slow.yaml -H hub");
        ProcessId command = box.processIn("slow.pid");
        assertThat(box.directory.resolve("hub/reeve/run/server-44443.pid")).exists();
        TestBox.signal(operator.id(), "TERM");

        operator.exits(143);
        assertThat(command.isAlive()).isFalse();
        box.startReeve("-H hub server status").exits(1);
    }

    @Test
    @Timeout(value = 5, unit = TimeUnit.MINUTES)
    void onlyTheirOwnManifestRemovesDataAndServicesOnAnotherMachine() {
        TestPackages.cacheTarball(box);
        lan = new SshHosts(box);
        lan.boot("hub", 1, "");
        box.write("prod/app/reeve.yaml", "services: {web: {command: echo kept; exec sleep 600}}");
        box.write("prod/app/more.yaml", "services: {extra: {command: sleep 600}}");
        box.write("toy/app/reeve.yaml", "services: {web: {command: sleep 600}}");
        try {
            box.shell("cd prod/app; \"$0\" -H hub up -f reeve.yaml -f more.yaml");
            SessionSignalsTest.expectSignalsToReach(box, "-H hub exec -p app web", List.of("INT", "HUP"));
            SessionSignalsTest.start(
                            box, "-H hub exec -p app web", "trap 'touch hung-up' HUP; echo ready; sleep 600 & wait")
                    .kill();
            TestBox.eventually(() -> box.reeve("-H hub exec -p app web rm hung-up"));
            assertThat(box.shell("cd prod/app; \"$0\" -H hub up && \"$0\" -H hub down")
                            .err())
                    .contains("extra: not removed");

            assertThat(box.shell("cd toy/app; ! \"$0\" -H hub down -v").err())
                    .contains("belongs to", "prod/app/reeve.yaml");
            assertThat(box.shell("cd prod/app; \"$0\" -H hub down -v").out()).contains("logs of web.1: deleted");
        } finally {
            box.reeve("-H hub agent stop --stop-services");
        }
    }

    private void everydayCommandsReachAnotherAgent() {
        box.write(
                "far/reeve.yaml", "services: {web: {command: sh run, environment: [GREETING], env_file: ../far.env}}");
        box.write("far/run", "echo \"$GREETING $MORE\"; exec sleep 600");
        box.write("far.env", "MORE=there");
        box.environment.put("GREETING", "it's $HOME");

        box.reeve("-H hub up -f far/reeve.yaml");

        assertThat(box.shell(
                                "cd far; \"$0\" -H hub logs --raw; echo in | \"$0\" -H hub exec web sh -c 'cat; exit 3'; echo $?; \"$0\" -H hub down")
                        .out())
                .isEqualTo("it's $HOME there\nin\n3\nfar: down\n");

        box.write(
                "far/reeve.yaml",
                "services: {web: {command: sh run}, extra: {command: sh run, profiles: [x], env_file: ../x.env}}");
        box.write("x.env", "MORE=named");
        box.reeve("-H hub up -f far/reeve.yaml extra");
        assertThat(box.reeve("-H hub logs -p far --raw extra").out()).isEqualTo(" named\n");
        box.reeve("-H hub agent stop --stop-services");
    }
}
