package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Checks that a temporary server does not count as ready, and that {@code exec} works while a service is not ready. */
class HealthChecksTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    private void load(String tag) {
        TestImages.isolate(box);
        box.shell("skopeo copy -q oci:$IMAGES/layout:%1$s oci:own:%1$s; \"$0\" image load own".formatted(tag));
    }

    /** The script follows the steps of the official image's entrypoint. */
    @Test
    void aDependentOfPostgresWaitsOutItsTemporaryServer() {
        load("postgres");
        box.manifest("""
                db:
                  image: own:postgres
                  user: postgres
                  entrypoint:
                    - sh
                    - -ec
                    - |
                      initdb --no-sync --auth=trust >/dev/null
                      set -- postgres -c shared_buffers=16MB -c unix_socket_directories=/tmp
                      "$$@" -c listen_addresses= &
                      until [ -e /tmp/filled ]; do sleep 0.1; done
                      kill -INT $$!; wait
                      exec "$$@" -c 'listen_addresses=*'
                  healthcheck: {test: [CMD, pg_isready, -h, /tmp], interval: 200ms}
                  start_timeout: 10m
                client:
                  image: own:postgres
                  entrypoint: [pg_isready, -h, db]
                  restart: "no"
                  depends_on: {db: {condition: service_healthy}}
                """);

        expectClientToWaitForPort(5432);
        assertThat(box.logs("client")).contains("accepting connections");
    }

    @Test
    @Tag("lab")
    void aTemporaryServerInAMicrovmIsWaitedOutToo() {
        box.writeSettings(TestKernel.settings("vmm: emulation"));
        load("redis");
        box.manifest("""
                db:
                  image: own:redis
                  runtime: microvm
                  mem_limit: 128m
                  expose: [6379]
                  entrypoint:
                    - sh
                    - -ec
                    - |
                      set -- redis-server --unixsocket /tmp/socket --protected-mode no
                      "$$@" --port 0 &
                      until [ -e /tmp/filled ]; do sleep 0.5; done
                      kill $$!; wait
                      exec "$$@"
                  healthcheck: {test: [CMD, redis-cli, -s, /tmp/socket, ping], interval: 1s}
                  start_timeout: 10m
                client:
                  image: own:redis
                  command: redis-cli -h db ping
                  restart: "no"
                  depends_on: {db: {condition: service_healthy}}
                """);

        expectClientToWaitForPort(6379);
        assertThat(box.logs("client")).contains("PONG");
    }

    /** The temporary server runs until an exec ends it. The first exec comes before anything has started. */
    private void expectClientToWaitForPort(int port) {
        box.reeve("up --no-wait");
        assertThat(box.reeve("exec db -- echo inside").out()).isEqualTo("inside\n");

        eventually(() -> assertThat(box.service("db").get("reason").asString())
                .isEqualTo("not ready yet: its health check passes, but it does not listen on " + port + "/tcp yet"));
        assertThat(box.state("client")).isEqualTo("waiting");
        box.reeve("exec db -- touch /tmp/filled");

        eventually(() -> assertThat(box.state("client")).isEqualTo("completed"));
    }
}
