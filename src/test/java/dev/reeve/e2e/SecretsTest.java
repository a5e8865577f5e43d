package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;

class SecretsTest extends EndToEnd {
    private static final String FIRST = "first-c0rrect-horse";
    private static final String SECOND = "second-b4ttery-staple";

    private TestProcess set(String name, String value) {
        return box.start(
                "bash", "-c", "printf %s \"$2\" | \"$0\" secret set \"$1\"", box.launcher.toString(), name, value);
    }

    private Path directoryOf(String service) {
        return Path.of(box.execIn(service, "printf %s \"$REEVE_SECRETS_DIR\""));
    }

    @Test
    void anAgentOutlivesOpeningItsFirstSecretWhileItHasNoDescriptor() {
        set("key", FIRST).exits(0);
        box.up(
                "db: {command: sleep 600, secrets: [key], restart: always, backoff: {initial: 3s, multiplier: 1}}",
                "secrets: {key: {external: true}}");
        TestBox.kill(box.agent());
        box.reeve("agent start");
        ProcessId agent = box.agent();
        TestBox.kill(box.process("db"));
        eventually(() -> assertThat(box.events()).anyMatch(event -> event.startsWith("db backing_off")));

        // The shortage lasts longer than the backoff.
        box.shell("prlimit --pid %1$d --nofile=0: && sleep 4 && prlimit --pid %1$d --nofile=1024:"
                .formatted(agent.pid()));

        eventually(() -> assertThat(box.state("db")).isEqualTo("running"));
        assertThat(box.agent()).isEqualTo(agent);
    }

    /** Counting the free descriptors cannot prevent this, because another thread may take them just after the count. */
    @Test
    void anAgentOutlivesAShortageThatBeginsWhileItOpensItsFirstSecret() {
        assumeTrue(TestUser.testsRunAsRoot(), "tracing another process needs root");
        set("key", FIRST).exits(0);
        box.restartAgent();
        ProcessId agent = box.agent();
        TestProcess shortage = box.startAsTester(List.of(
                "strace",
                "--follow-forks",
                "--attach=" + agent.pid(),
                "--trace=openat",
                "--inject=openat:error=EMFILE",
                "--trace-path=" + System.getProperty("java.home") + "/conf/security/policy/unlimited"));
        eventually(() -> assertThat(shortage.err()).contains("attached"));

        set("key", SECOND).exits(0);

        assertThat(box.agent()).isEqualTo(agent);
        shortage.kill();
    }

    @AsBothUsers
    void aNewVersionRestartsExactlyItsUsersAndNoValueIsEverShownOrOnDisk() throws IOException {
        box.environment.put("TOKEN", "from-the-env1ronment");
        box.manifest("""
                db: {command: sleep 600, secrets: [password]}
                web: {command: sleep 600, secrets: [token], depends_on: {db: {restart: true}}}
                idle: {command: sleep 600, secrets: [password]}
                job: {command: 'echo ran', secrets: [password]}
                """, "secrets: {password: {external: true, name: shop.db}, token: {environment: TOKEN}}");
        assertThat(box.startReeve("up").exits(1).err()).contains("`reeve secret set shop.db`");
        assertThat(box.startReeve("secret set shop.db " + FIRST).exits(2).err())
                .contains("standard input")
                .doesNotContain(FIRST);
        assertThat(set("shop.db", "").exits(2).err()).contains("empty");
        assertThat(set("shop.db", FIRST).exits(0).out()).isEqualTo("shop.db: version 1\n");
        box.reeve("up");
        box.reeve("stop idle");
        Path first = directoryOf("db");
        assertThat(first.resolve("password")).hasContent(FIRST);
        assertThat(Files.getFileStore(first).type()).isEqualTo("tmpfs");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(first.resolve("password"))))
                .isEqualTo("r--------");
        assertThat(TestFiles.list(directoryOf("web")))
                .singleElement()
                .satisfies(file -> assertThat(file).hasContent("from-the-env1ronment"));

        ProcessId web = box.process("web");
        assertThat(set("shop.db", SECOND).exits(0).out()).isEqualTo("shop.db: version 2; restarted shop/db\n");
        assertThat(set("shop.db", SECOND).exits(0).out()).isEqualTo("shop.db: unchanged at version 2\n");
        assertThat(directoryOf("db").resolve("password")).hasContent(SECOND);
        assertThat(first.getParent()).doesNotExist();
        assertThat(box.state("idle")).isEqualTo("stopped");
        assertThat(box.logs("job")).isEqualTo("ran\n");
        box.reeve("up");
        assertThat(box.process("web")).isEqualTo(web);
        assertThat(directoryOf("idle").resolve("password")).hasContent(SECOND);

        box.environment.put("TOKEN", "rotated-t0ken");
        assertThat(box.reeve("up --dry-run").out()).containsPattern("web +restart +changed: version of secret token");
        box.reeve("up");
        assertThat(box.reeve("secret ls").out())
                .containsPattern("shop.db +2 .* shop/db, shop/idle, shop/job\nshop/token +2 ");
        assertThat(box.startReeve("secret rm shop.db").exits(1).err()).contains("is used by shop/db");
        assertThat(box.shell(
                                "\"$0\" check; \"$0\" status --json; \"$0\" events; \"$0\" metrics; find \"$REEVE_HOME\" -type f -exec cat {} +")
                        .out())
                .doesNotContain(FIRST, SECOND, "from-the-env1ronment", "rotated-t0ken");

        box.reeve("down");
        box.reeve("secret rm shop.db");
        assertThat(box.reeve("secret ls --json").json().get("secrets")).isEmpty();
        assertThat(box.audit())
                .filteredOn(line ->
                        line.has("secret") && !line.get("outcome").asString().equals("started"))
                .map(line ->
                        line.get("action").asString() + " " + line.get("secret").asString() + " "
                                + line.get("outcome").asString())
                .containsExactly(
                        "secret_set shop.db done",
                        "secret_set shop/token done",
                        "secret_set shop.db done",
                        "secret_set shop.db done",
                        "secret_set shop/token done",
                        "secret_remove shop.db refused",
                        "secret_remove shop.db done");
    }

    @Test
    void secretsAreRewrittenAfterAHaltAndAFailingVersionIsRolledBackAndRedacted() {
        set("key", FIRST).exits(0);
        box.up("""
                web:
                  command: 'cat "$$REEVE_SECRETS_DIR/key"; echo; exec sleep 600'
                  secrets: [key]
                  scale: 2
                  start_timeout: 2s
                  healthcheck: {test: 'cat "$$REEVE_SECRETS_DIR/key"; grep -q first "$$REEVE_SECRETS_DIR/key"', interval: 30s}
                """, "secrets: {key: {external: true}}");
        TestProcess failed = set("key", SECOND).exits(1);
        assertThat(failed.err()).contains("exit code 1: [secret], so the update was rolled back", "| [secret]");
        assertThat(failed.err() + box.events() + box.services()).doesNotContain(SECOND);

        Path before = directoryOf("web");
        ProcessId shim = box.shim("web");
        TestBox.kill(box.agent());
        TestBox.signal(shim, "TERM");
        eventually(() -> assertThat(shim.isAlive()).isFalse());
        box.reeve("agent stop --stop-services");
        assertThat(before.getParent()).doesNotExist();

        box.shell("mv \"$REEVE_HOME/etc/secret.key\" key");
        box.reeve("agent start");
        eventually(() -> assertThat(box.service("web").get("reason").asString()).contains("secret.key, is gone"));
        assertThat(set("other", "value").exits(1).err()).contains("is gone");
        box.shell("mv key \"$REEVE_HOME/etc/secret.key\"");
        box.reeve("start");
        assertThat(directoryOf("web").resolve("key")).hasContent(FIRST);
    }
}
