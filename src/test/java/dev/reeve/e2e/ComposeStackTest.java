package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

/** Runs a typical Compose file, with real programs from a real registry. */
class ComposeStackTest extends EndToEnd {
    @AsBothUsers
    void nginxAnAppPostgresAndRedisKeepTheirDataAcrossDownAndUp() {
        TestImages.isolate(box);
        box.write("registry.yml", """
                version: 0.1
                log: {level: error, accesslog: {disabled: true}}
                storage: {filesystem: {rootdirectory: registry}}
                http: {addr: "127.0.0.1:5000"}
                auth: {htpasswd: {realm: test, path: htpasswd}}
                """);
        box.shell("htpasswd -Bbc -C4 htpasswd ada hunter2");
        box.start("docker-registry", "serve", "registry.yml");
        eventually(() -> box.shell("curl -s localhost:5000/v2/"));
        box.shell("""
                set -e
                export XDG_RUNTIME_DIR=$PWD
                for tag in nginx app postgres redis; do
                  skopeo copy -q --dest-tls-verify=false --dest-creds ada:hunter2 oci:$IMAGES/layout:$tag docker://localhost:5000/$tag:1
                done""");
        box.write("db/password.txt", "s3cret");
        box.write("proxy/nginx.conf", "server { listen 80; location / { proxy_pass http://app:8000/cgi-bin/visit; } }");
        box.write("compose.yaml", """
                services:
                  proxy:
                    image: localhost:5000/nginx:1
                    restart: always
                    ports:
                      - 8080:80
                    volumes:
                      - ./proxy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
                    networks: [front]
                    depends_on: [app]
                  app:
                    image: localhost:5000/app:1
                    init: true
                    expose: [8000]
                    secrets: [db-password]
                    networks: [front, back]
                    depends_on:
                      db:
                        condition: service_healthy
                      cache:
                        condition: service_healthy
                  db:
                    image: localhost:5000/postgres:1
                    environment:
                      - POSTGRES_PASSWORD_FILE=/run/secrets/db-password
                    secrets: [db-password]
                    volumes:
                      - db-data:/var/lib/postgresql/data
                    networks: [back]
                    healthcheck:
                      test: ["CMD", "pg_isready", "-h", "localhost", "-U", "postgres"]
                      interval: 10s
                  cache:
                    image: localhost:5000/redis:1
                    command: redis-server --protected-mode no --save 1 1
                    networks: [back]
                    healthcheck:
                      test: redis-cli ping
                networks:
                  front:
                  back:
                    internal: true
                volumes:
                  db-data:
                secrets:
                  db-password:
                    file: db/password.txt
                """);
        assertThat(box.startReeve("up").exits(1).err())
                .contains("requires a login", ".docker/config.json", "Nothing was changed");
        box.write(".docker/config.json", "{\"auths\": {\"localhost:5000\": {\"auth\": \"YWRhOmh1bnRlcjI=\"}}}");

        box.reeve("up");
        assertThat(box.shell("curl -sS localhost:8080 localhost:8080").out())
                .isEqualTo("rows=1 hits=1\nrows=2 hits=2\n");
        assertThat(box.service("db").at("/container/digest").asString())
                .isEqualTo(box.shell("skopeo inspect --format {{.Digest}} oci:$IMAGES/layout:postgres")
                        .out()
                        .strip());

        box.reeve("down");
        box.reeve("up");
        assertThat(box.shell("curl -sS localhost:8080").out()).isEqualTo("rows=3 hits=3\n");
        assertThat(box.reeve("metrics").out()).contains("reeve_image_cache_hit_ratio 0.5");

        box.reeve("down --volumes");
        assertThat(box.reeve("volume ls --json").out()).isEqualTo("{\"volumes\":[]}\n");
        box.reeve("image prune --all");
        assertThat(box.shell("find $REEVE_HOME/state/images -mindepth 2").out()).isEmpty();
    }
}
