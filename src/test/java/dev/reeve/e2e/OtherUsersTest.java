package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.base.linux.MountTable;
import org.junit.jupiter.api.Test;

/** Secrets, data and capabilities of services that a root agent runs as other users. */
class OtherUsersTest extends EndToEnd {
    private static final String VALUE = "hunter2";

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @Test
    void secretsBelongToTheServicesUserOrTheDeclaredOneAndNeverGoToADisk() {
        box.write("key", VALUE);
        String secrets = "secrets: {key: {file: key}}";
        box.up("""
                web: {command: sleep 600, user: "4001", secrets: [key]}
                db: {command: sleep 600, sandbox: {keep_capabilities: [SETUID, SETGID]}, secrets: [{source: key, target: pw, uid: 4002, gid: 4003, mode: 0440}]}
                low: {command: sleep 600, user: "4001", sandbox: {keep_capabilities: NET_BIND_SERVICE}}
                """, secrets);
        assertThat(box.execIn("web", "cat \"$REEVE_SECRETS_DIR/key\"")).isEqualTo(VALUE);
        box.start(
                        "setpriv",
                        "--reuid=4002",
                        "--regid=4002",
                        "--clear-groups",
                        "cat",
                        box.execIn("web", "printf %s \"$REEVE_SECRETS_DIR\"") + "/key")
                .exits(1);
        assertThat(box.execIn("db", "stat -c '%u %g %a' /run/secrets/pw; setpriv --reuid=4002 cat /run/secrets/pw"))
                .isEqualTo("4002 4003 440\n" + VALUE);
        assertThat(box.execIn("low", "touch \"$REEVE_DATA_DIR/a\"; grep CapEff /proc/self/status"))
                .endsWith("0000400\n");
        box.up("low: {command: sleep 600, user: '4005', sandbox: true}");
        assertThat(box.execIn("low", "stat -c %u \"$REEVE_DATA_DIR/a\"")).isEqualTo("4005\n");
        box.manifest("web: {command: sleep 600, secrets: [key]}", secrets);
        box.reeve("agent stop --stop-services");

        box.inMountNamespace("mkdir disk; mount --bind disk /dev/shm");
        assumeTrue(!MountTable.isInMemory(box.directory), "the test directory is on a tmpfs");
        assertThat(box.startReeve("up").exits(1).err()).contains("there is no tmpfs for its secrets");
        assertThat(box.directory.resolve("disk")).isEmptyDirectory();
    }
}
