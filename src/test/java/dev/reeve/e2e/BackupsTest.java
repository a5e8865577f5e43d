package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.base.linux.ProcessId;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BackupsTest extends EndToEnd {
    private BackupScenario scenario;

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @BeforeEach
    void isolate() {
        TestImages.isolate(box);
        scenario = new BackupScenario(box);
    }

    private void up(String otherServices) {
        TestImages.addBoxImage(box);
        scenario.up(otherServices);
    }

    private void useCgroups(String version) {
        if (version.equals("v1")) {
            assumeTrue(Files.exists(Path.of("/sys/fs/cgroup/freezer/cgroup.procs")), "no v1 freezer is mounted");
            box.shell("umount /sys/fs/cgroup/unified || true");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"disk", "tmpfs"})
    void whatChangesAfterTheFirstCopyIsInTheSnapshot(String storage) throws IOException {
        if (storage.equals("tmpfs")) {
            box.shell("mkdir -p $REEVE_HOME/state/volumes; mount -t tmpfs none $REEVE_HOME/state/volumes");
        }
        up("");
        box.execIn("db", """
                mkdir /data/t; cd /data/t; mkdir one two gone kind
                echo 1 >one/f; echo 2 >two/f; touch -r one/f two/f
                for f in same gone/f linked split moved attribute owned mapped; do echo old >$f; done
                ln split twin; ln -s same link; mkfifo pipe; echo x >"$(printf 'odd\\377\\nname')"
                head -c 3000000 /dev/urandom >punched; cp punched shrunk; truncate -s 1G sparse; echo end >>sparse""");
        Path tree = Path.of("/proc/" + box.namespacePid() + "/root" + scenario.data(), "t");
        Files.setAttribute(tree.resolve("attribute"), "user:old", "1".getBytes(UTF_8));
        ByteBuffer mapping;
        try (FileChannel file =
                FileChannel.open(tree.resolve("mapped"), StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            mapping = file.map(FileChannel.MapMode.READ_WRITE, 0, 3).put(0, (byte) 'O');
        }
        Instant last = ((FileTime) Files.getAttribute(tree.resolve("mapped"), "unix:ctime")).toInstant();
        eventually(() -> assertThat(last.plusSeconds(3))
                .as("old enough for the copy to go by its time")
                .isBefore(Instant.now()));

        TestProcess snapshot =
                scenario.pauseBeforeFreeze("volume snapshot shop_data s").job();
        mapping.put(0, "new".getBytes(UTF_8));
        Files.setAttribute(tree.resolve("attribute"), "user:new", new byte[] {0, -1});
        box.shell("""
                set -e; cd $REEVE_HOME/state/volumes/shop_data/data/t
                touch -r same ../time; echo new >same; touch -r ../time same
                mv one x; mv two one; mv x two; rm -r gone; rmdir kind; echo file >kind
                ln linked two/linked; cp -p twin x; mv x twin; mv moved one/; ln -sfn kind link
                chown 70:71 owned; chmod 4750 owned; fallocate -p -o 1M -l 1M punched; truncate -s 5 shrunk
                python3 -c 'import os; os.removexattr("attribute", "user.old")'""");
        scenario.allowFreeze();
        assertThat(snapshot.exits(0).out()).contains("its users were frozen for");

        String contents = "cd $REEVE_HOME/state/volumes/shop_data/%s/t; find . -printf '%%p %%y %%n\\n' | sort;"
                + " tar -c --sort=name --sparse --xattrs --numeric-owner"
                + " --pax-option=exthdr.name=x,delete=atime,delete=ctime --sparse-version=0.0 . | cksum";
        assertThat(box.shell(contents.formatted("snapshots/s")).out())
                .isEqualTo(box.shell(contents.formatted("data")).out());
        assertThat(box.shell("cd $REEVE_HOME/state/volumes/shop_data/snapshots/s/t; cat mapped; du -k sparse")
                        .out())
                .matches("new\n\\d{1,2}\tsparse\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"v2", "v1"})
    void everyUserIsFrozenAndOnlyTheyWait(String cgroups) {
        useCgroups(cgroups);
        String idle = "{image: box, command: sleep 600, stop_signal: SIGKILL, network_mode: none";
        up("late: " + idle + ", volumes: [data:/data]}\nother: " + idle + "}");
        box.reeve("stop late");
        box.write("gate/count", "until [ -e /gate/done ]; do echo >>/data/$1; usleep 50000; done");
        TestProcess oneOff = box.startReeve("run db sh /gate/count one-off");
        TestProcess session = box.startReeve("exec db -- sh /gate/count session");
        eventually(() -> assertThat(List.of("one-off", "session"))
                .allMatch(name -> Files.exists(scenario.data().resolve(name))));

        BackupScenario.PausedBackup held = scenario.pauseFrozen("volume backup shop_data data.tar");
        eventually(() -> assertThat(scenario.isFrozen("once.shop.db")).isTrue());
        String written = "cat gate/probes " + scenario.data() + "/{a,z,one-off,session} | cksum";
        String before = box.shell(written).out();
        TestProcess late = box.startReeve("start late");
        box.reeve("restart other");

        assertThat(box.shell(written).out()).isEqualTo(before);
        assertThat(late.isAlive()).isTrue();
        assertThat(held.resume().exits(0).err()).isEmpty();
        late.exits(0);
        scenario.expectConsistent("data.tar");
        scenario.expectWriting();
        String probes = box.read("gate/probes");
        eventually(() -> assertThat(box.read("gate/probes")).isNotEqualTo(probes));
        assertThat(box.events()).noneMatch(event -> event.contains("unhealthy"));
        box.write("gate/done", "");
        oneOff.exits(0);
        session.exits(0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"v2", "v1"})
    void aFrozenServiceStopsCleanlyAndTheBackupIsStillMade(String cgroups) {
        useCgroups(cgroups);
        up("");
        BackupScenario.PausedBackup held = scenario.pauseFrozen("volume backup shop_data data.tar");

        box.reeve("stop db");

        held.resume().exits(0);
        assertThat(box.shell("tar -xOf data.tar ./stopped").out()).isEqualTo("clean\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"v2", "v1"})
    void usersAreThawedAndNothingIsLeftWhicheverProcessDies(String cgroups) {
        useCgroups(cgroups);
        up("");
        ProcessId service = box.process("db");
        String command = "volume backup shop_data data.tar";

        scenario.pauseFrozen(command).job().kill();
        eventually(() -> assertThat(scenario.isFrozen("run.shop.db.1")).isFalse());
        scenario.expectNoDrafts();

        TestBox.kill(scenario.pauseFrozen(command).mirror());
        eventually(() -> assertThat(scenario.isFrozen("run.shop.db.1")).isFalse());
        scenario.expectNoDrafts();

        ProcessId agent = box.agent();
        TestProcess backup = scenario.pauseFrozen(command).job();
        TestBox.kill(agent);
        eventually(() -> assertThat(scenario.isFrozen("run.shop.db.1")).isFalse());
        assertThat(backup.exitCode()).isNotZero();
        scenario.expectWriting();
        scenario.expectNoDrafts();

        agent = box.agent();
        scenario.pauseFrozen(command);
        scenario.shims("guard").forEach(TestBox::kill);
        TestBox.kill(agent);
        scenario.expectWriting();
        scenario.expectNoDrafts();
        assertThat(box.process("db")).isEqualTo(service);
        assertThat(box.directory.resolve("data.tar")).doesNotExist();
    }

    @Test
    void copiesThatShareAUserTakeTurnsWhileItsFilesComeAndGo() {
        TestImages.addBoxImage(box);
        box.write("churn", """
                n=0
                while :; do
                  n=$((n+1))
                  for top in /one /two; do
                    mkdir -p $top/new/below; echo $n >$top/new/below/file; ln $top/new/below/file $top/new/twin
                    mv $top/new $top/$n; rm -rf $top/$((n-3))
                  done
                  usleep 5000
                done""");
        box.up(
                "db: {image: box, command: sh /churn, stop_signal: SIGKILL, network_mode: none, volumes: [one:/one, two:/two, ./churn:/churn]}",
                "volumes: {one: , two: }");
        box.execIn("db", "until ls /two | grep -q '[0-9]'; do usleep 20000; done");
        String rounds = """
                set -e
                for round in 1 2 3 4 5; do
                  "$0" volume snapshot %1$s $round >&2; "$0" volume snapshot %1$s live$round --live >&2
                  cd $REEVE_HOME/state/volumes/%1$s/snapshots/$round
                  last=$(ls | sort -n | tail -n 1)
                  [ $(cat $last/twin) = $last ]; [ $last/twin -ef $last/below/file ]; [ $(ls | grep -c '[0-9]') -le 4 ]
                done""";

        TestProcess other = box.start("bash", "-c", rounds.formatted("shop_one"), box.launcher.toString());
        box.shell(rounds.formatted("shop_two"));
        other.exits(0);
    }

    @Test
    void anAgentThatHangsLeavesNothingFrozenAndThenCopiesAgain() {
        up("");
        ProcessId agent = box.agent();
        BackupScenario.PausedBackup held = scenario.pauseFrozen("volume backup shop_data data.tar");

        TestBox.signal(agent, "STOP");
        try {
            eventually(() -> assertThat(scenario.isFrozen("run.shop.db.1")).isFalse());
        } finally {
            TestBox.signal(agent, "CONT");
        }

        held.resume().exits(0);
        scenario.expectConsistent("data.tar");
    }

    @Test
    void aCopyDoesNotFillTheDiskAndAnIdleVolumeNeedsNoSpace() {
        box.shell("mkdir -p $REEVE_HOME/state/volumes; mount -t tmpfs -o size=20m none $REEVE_HOME/state/volumes");
        up("");
        TestProcess backup =
                scenario.pauseBeforeFreeze("volume backup shop_data data.tar").job();
        box.execIn("db", "head -c 12000000 /dev/urandom >/data/large");
        scenario.allowFreeze();

        assertThat(backup.exits(1).err()).contains("no space is left", "--live");
        scenario.expectWriting();
        assertThat(box.startReeve("volume snapshot shop_data").exits(1).err()).contains("no space is left");
        assertThat(box.shell("ls $REEVE_HOME/state/volumes/.drafts").out()).isEmpty();
        box.reeve("stop");
        box.reeve("volume backup shop_data data.tar");
        box.shell("tar -xOf data.tar ./large | cmp - " + scenario.data() + "/large");
    }

    @Test
    void aBackupWhoseVolumeIsRemovedIsCompleteOrCannotBeRestored() {
        up("");
        box.execIn("db", "for n in $(seq 40); do head -c 500000 /dev/urandom >/data/file$n; done");
        TestProcess removedEarly =
                scenario.pauseBeforeFreeze("volume snapshot shop_data").job();
        ProcessId mirror = scenario.shims("mirror").getFirst();
        TestBox.signal(mirror, "STOP");
        box.shell("tar -cf files.tar -C " + scenario.data() + " --exclude='[az]*' . || [ $? = 1 ]");
        box.reeve("down --volumes");
        TestBox.signal(mirror, "CONT");
        assertThat(removedEarly.exits(1).err()).contains("shop_data was removed during the copy");
        assertThat(box.home().resolve("state/volumes/shop_data")).doesNotExist();

        String duringBackup = """
                "$0" volume restore v files.tar >/dev/null; "$0" volume snapshot v s >/dev/null
                "$0" volume backup v %s | { head -c 2048; "$0" %s >/dev/null; cat; } >out.tar; echo ${PIPESTATUS[0]}
                "$0" volume restore copy out.tar >/dev/null; echo $?; tar -tf out.tar >/dev/null; echo $?
                "$0" volume rm v >/dev/null; true""";
        assertThat(box.shell(duringBackup.formatted("", "volume rm v")).out()).isEqualTo("0\n0\n0\n");
        assertThat(box.shell("tar -tf out.tar | grep -c file").out()).isEqualTo("40\n");
        for (List<String> race : List.of(
                List.of("--live", "volume rm v"),
                List.of("--live", "volume restore v files.tar"),
                List.of("--snapshot s", "volume rm v --snapshot s"))) {
            assertThat(box.shell(duringBackup.formatted(race.toArray())).out())
                    .as(race.toString())
                    .isEqualTo("1\n1\n2\n");
        }
        scenario.expectNoDrafts();
    }

    @Test
    void aBackupReplacesOnlyAnEarlierOneOfItsVolume() {
        box.shell("""
                set -e; "$0" volume create one; "$0" volume create two; echo mine >notes; tar -czf other.tgz notes
                "$0" volume backup two two.tar; ln -s nowhere link; : >empty; : >.reeve-backup-123
                (umask 077; tar -c --xattrs -C $REEVE_HOME/state/volumes/one/data . >unlabelled.tar)""");
        String before = box.shell("cksum notes other.tgz two.tar").out();

        for (String file : List.of("notes", "other.tgz", "two.tar", "link")) {
            assertThat(box.startReeve("volume backup one " + file).exits(2).err())
                    .contains("not a backup of one");
        }

        assertThat(box.shell("cksum notes other.tgz two.tar").out()).isEqualTo(before);
        for (String file : List.of("empty", "unlabelled.tar", "one.tgz", "one.tgz", "notes --force")) {
            box.reeve("volume backup one " + file);
        }
        assertThat(box.shell("tar -tf notes; busybox tar -tzf one.tgz; stat -c %a notes")
                        .out())
                .isEqualTo("./\n./\n600\n");
        scenario.expectNoDrafts();

        box.shell("head -c 10240 /dev/zero >zeros; : >nothing; head -c 100 one.tgz >cut.tgz; echo text >text");
        for (String file : List.of("zeros", "nothing", "cut.tgz", "text")) {
            assertThat(box.startReeve("volume restore three " + file).exits(1).err())
                    .containsAnyOf("not a tar archive", "cut short");
        }
        assertThat(box.reeve("volume ls").out()).doesNotContain("three");
    }
}
