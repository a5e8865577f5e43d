package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static dev.reeve.e2e.TestBox.freePort;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Supplier;

class StackTest extends EndToEnd {
    @AsBothUsers
    void postgresRedisAndNginxServeSurviveCrashesAndKeepTheirData() {
        int web = freePort();
        box.shell("mkdir -m 777 shared");
        box.environment.putAll(Map.of(
                "COMPOSE_FILE",
                        Checkout.root().resolve("examples/stack/reeve.yaml").toString(),
                "STACK_USER", box.user() == TestUser.ROOT ? "postgres" : "",
                "STACK_DATA", box.directory.resolve("shared/data").toString(),
                "PG_BIN",
                        TestFiles.list(Path.of("/usr/lib/postgresql"))
                                .getLast()
                                .resolve("bin")
                                .toString(),
                "PG_PORT", Integer.toString(freePort()),
                "REDIS_PORT", Integer.toString(freePort()),
                "WEB_PORT", Integer.toString(web)));
        Supplier<String> page =
                () -> box.shell("curl -fsS http://127.0.0.1:" + web).out();

        assertThat(box.reeve("up").out()).isEqualTo("stack: 3 running, 2 completed\n");
        ProcessId nginx = box.process("nginx");
        TestBox.kill(box.agent());
        assertThat(page.get()).isEqualTo("starts: 1 by PostgreSQL, 1 by Redis\n");

        box.reeve("kill postgres");
        eventually(() -> assertThat(box.service("postgres").toString())
                .contains("\"healthy\"")
                .doesNotContain("\"restarts\":0"));
        assertThat(box.process("nginx")).isEqualTo(nginx);
        assertThat(box.logs("nginx")).contains("curl/");
        box.reeve("down");
        assertThat(box.reeve("logs --level info postgres").out()).contains("database system is shut down");
        box.reeve("up");

        assertThat(page.get()).isEqualTo("starts: 2 by PostgreSQL, 2 by Redis\n");
    }
}
