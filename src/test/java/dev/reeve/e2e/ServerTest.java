package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;

class ServerTest extends EndToEnd {
    private final int port = TestBox.freePort();
    private final String url = "https://localhost:" + port;

    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    private TestProcess server(String verb) {
        return box.startReeve("server " + verb + " --port " + port);
    }

    private ProcessId start() {
        return startOnLoopback("start --json --bind 127.0.0.1");
    }

    private ProcessId startOnLoopback(String command) {
        int pid = server(command).exits(0).json().get("pid").asInt();
        assertThat(box.shell("ss -Hltn sport = " + port).out()).contains("127.0.0.1");
        return ProcessId.of(pid).orElseThrow();
    }

    /** Initialises a server home with specs. The arguments alternate between a name and its text. */
    private void bootstrap(String... specs) {
        box.reeve("server init");
        box.environment.put(
                "CURL_CA_BUNDLE", box.home().resolve("etc/server/ca.crt").toString());
        box.environment.put("GIT_SSL_CAINFO", box.environment.get("CURL_CA_BUNDLE"));
        for (int i = 0; i < specs.length; i += 2) {
            box.start("sh", "-c", "printf %s \"$1\" >$REEVE_HOME/etc/specs/$0.yaml", specs[i], specs[i + 1])
                    .exits(0);
        }
    }

    private String token(String options) {
        return box.reeve("token " + options).out().strip();
    }

    /** Returns the response body, a space and the status. */
    private String get(String path, String token) {
        return box.start("curl", "-sS", "-w", " %{http_code}", "-H", "Authorization: Bearer " + token, url + path)
                .exits(0)
                .out();
    }

    @Test
    void aSlowStoreDoesNotCountAgainstACallersTime() throws SQLException {
        bootstrap();
        start();
        box.shell("mkdir -p -m 700 $REEVE_HOME/state/server; : >>$REEVE_HOME/state/server/fleet.db");
        TestProcess caller;
        try (Connection store =
                        DriverManager.getConnection("jdbc:sqlite:" + box.home().resolve("state/server/fleet.db"));
                Statement statement = store.createStatement()) {
            statement.execute("PRAGMA journal_mode = OFF");
            statement.execute("BEGIN EXCLUSIVE");
            caller = box.start("curl", "-sS", "-X", "POST", "-H", "Authorization: Bearer none", url + "/fleet/call");
            box.shell("sleep 8"); // longer than an unauthenticated client has for a request
            assertThat(caller.isAlive()).as(caller::err).isTrue();
        }

        assertThat(caller.exits(0).out()).contains("unknown_credential");
        server("stop").exits(0);
    }

    @Test
    void itStartsOnceStopsOnceAndRecoversFromBeingKilledOrFrozen() throws IOException {
        assertThat(server("start").exits(1).err()).contains("host not bootstrapped", "reeve server init");
        assertThat(server("status").exits(1).out()).isEqualTo("Server: not running\n");
        assertThat(box.home()).doesNotExist();
        bootstrap("web", "services: {}");
        try (ServerSocket _ = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            assertThat(server("start").exits(1).err()).contains("port " + port + " is in use by");
        }

        TestProcess twin = server("start --bind 127.0.0.1");
        ProcessId first = start();
        assertThat(twin.exits(0).out()).contains("PID " + first.pid());
        Path pidFile = box.home().resolve("run/server-" + port + ".pid");
        assertThat(pidFile).hasContent("" + first.pid());
        assertThat(get("/health", "")).isEqualTo("{\"status\":\"ok\"} 200");
        assertThat(server("status").exits(0).out())
                .startsWith("Server: running (PID " + first.pid() + ", port " + port + ")\n")
                .containsPattern("uptime .*\n +specs +1");

        int other = TestBox.freePort();
        TestProcess foreground = box.startReeve("serve --bind 127.0.0.1 --port " + other);
        eventually(() ->
                assertThat(foreground.err()).containsPattern("^\\d{4}-\\S+ INFO server .* listens on port " + other));
        box.reeve("server stop --port " + other);
        foreground.exits(0);

        TestBox.kill(first);
        assertThat(server("status --json").exits(1).out())
                .contains("\"running\":false,\"pid\":null,\"port\":" + port + ",\"healthy\":false");
        ProcessId second = start();
        TestBox.signal(second, "STOP");
        assertThat(server("status").exits(2).out()).contains("not healthy");
        // Without --bind, each new server keeps the address of the one that it replaces.
        ProcessId third = startOnLoopback("start --json");
        assertThat(second.isAlive()).isFalse();
        TestBox.signal(third, "TERM");
        eventually(() -> assertThat(third.isAlive()).isFalse());
        ProcessId fourth = startOnLoopback("start --json");

        server("stop").exits(0);
        assertThat(fourth.isAlive()).isFalse();
        assertThat(pidFile).doesNotExist();
        assertThat(server("stop").exits(0).out()).isEqualTo("Server: not running\n");
    }

    @Test
    void theServerLogsNoTokenAndAnswersDuringAConnectionFlood() throws IOException {
        bootstrap("web", "services: {}");
        start();
        String token = token("--node one --spec web");
        String[] parts = token.split("\\.", -1);
        String claims = new String(Base64.getUrlDecoder().decode(parts[1]), UTF_8).replace("\"web\"", "\"db\"");
        String forged = parts[0] + "." + Base64.getUrlEncoder().withoutPadding().encodeToString(claims.getBytes(UTF_8))
                + "." + parts[2];

        assertThat(get("/spec/one", token)).isEqualTo("services: {} 200");
        assertThat(get("/spec/one", forged)).contains("forged_token").endsWith("401");
        assertThat(box.shell("head -c 50000000 /dev/zero | curl -sS -XGET --data-binary @- " + url + "/health")
                        .out())
                .contains("too_large");

        List<Socket> crowd = new ArrayList<>();
        try {
            for (int i = 0; i < 700; i++) {
                crowd.add(new Socket(InetAddress.getLoopbackAddress(), port));
            }
            TestProcess trickle = box.start(
                    "bash",
                    "-c",
                    "{ echo 'GET /health HTTP/1.1'; while echo 'A: b'; do sleep 0.5; done; } | openssl s_client -quiet -connect 127.0.0.1:"
                            + port + "; true");
            server("status").exits(0);
            eventually(() -> assertThat(trickle.isAlive()).isFalse());
        } finally {
            for (Socket socket : crowd) {
                socket.close();
            }
        }

        assertThat(TestFiles.read(box.home().resolve("log/server-" + port + ".log")))
                .contains("refused: forged_token")
                .doesNotContain(parts[2], "\tat ");
        assertThat(box.shell("cd $REEVE_HOME/etc/server; stat -c %a ca.key server.pem signing.json")
                        .out())
                .isEqualTo("600\n600\n600\n");
        server("stop").exits(0);
    }

    @Test
    void gitClonesARepositoryWithItsUncommittedChangesAndANodeRunsIt() {
        bootstrap(
                "web",
                "repository: {name: app, ref: _working}\nservices: {web: {command: sh run}}",
                "plain",
                "services: {}");
        box.shell("""
                set -e
                git config --global user.name Test; git config --global user.email test@localhost
                git init -qb main app; cd app
                echo ignored >.gitignore; echo old >gone; echo 'echo first; exec sleep 600' >run
                git add .; git commit -qm one; git commit -q --allow-empty -m two
                rm gone; touch ignored excluded new staged; git add staged; echo excluded >>.git/info/exclude
                echo "repositories: {app: $PWD}" >$REEVE_HOME/etc/server.yaml""");
        String source = "find app -printf '%p %T@ %s\\n' | sort";
        String before = box.shell(source).out();
        String token = token("--node one --spec web");
        String node = "REEVE_HOME=$PWD/node REEVE_SERVER=" + url + " REEVE_TOKEN=" + token + " \"$0\" config ";
        TestProcess early = box.start("bash", "-c", node + "--fetch", box.launcher.toString());
        eventually(() -> assertThat(early.err()).contains("trying again"));
        start();
        String remote = " " + url.replace("//", "//x:%s@") + "/git/app.git ";

        assertThat(box.shell("git clone -q" + remote.formatted(token)
                                + "whole && git -C whole log --format=%s && git -c protocol.version=0 clone -q --depth 1 -b _working"
                                + remote.formatted(token("--repository app"))
                                + "shallow && git -C shallow rev-list --count HEAD && git -C shallow ls-files")
                        .out())
                .isEqualTo("two\none\n1\n.gitignore\nnew\nrun\nstaged\n");
        assertThat(box.shell("git -C whole push origin main:other 2>&1; git clone"
                                + remote.formatted(token("--node two --spec plain")) + "refused 2>&1; true")
                        .out())
                .contains("only for reading", "may not read 'app'");
        assertThat(early.exits(0).out()).isEqualTo("web: 1 running\n");
        assertThat(box.shell(source).out()).as("the source is untouched").isEqualTo(before);

        assertThat(box.shell(node + "--fetch").out()).contains("nothing changed");
        box.shell(
                "sed -i s/first/second/ app/run; rm app/new; touch node/state/specs/web/data; echo own | tee node/state/specs/web/{staged,.gitignore}; rm app/staged; "
                        + node + "--fetch");
        assertThat(box.shell(
                                "ls node/state/specs/web; cat node/state/specs/web/{staged,.gitignore} node/log/web/web.1/current.log")
                        .out())
                .isEqualTo("data\nrun\nstaged\nown\nown\nfirst\nsecond\n");
        bootstrap("web", "repository: {name: app, ref: _working}\nservices: {web: {comand: sh run}}");
        assertThat(box.shell("echo third >app/run; " + node + "--fetch 2>&1; cat node/state/specs/web/run")
                        .out())
                .contains("Did you mean 'command'")
                .endsWith("echo second; exec sleep 600\n");

        String stranger = box.shell(
                        "export REEVE_HOME=$PWD/other; \"$0\" server init >&2; touch other/etc/specs/web.yaml; \"$0\" token --node one --spec web")
                .out()
                .strip();
        assertThat(box.shell(node.replace(token, stranger) + "--fetch 2>&1; true")
                        .out())
                .contains("it is not the server that made the token");
        assertThat(box.shell("export REEVE_CONTEXT=elsewhere; " + node + "--remove web; ls node/run")
                        .out())
                .isEqualTo("web: removed\n");
        server("stop").exits(0);
    }
}
