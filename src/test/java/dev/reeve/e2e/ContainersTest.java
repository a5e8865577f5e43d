package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

class ContainersTest extends SharedAgentFixture {
    private static final String IDLE = "x-idle: &idle {image: box, command: sleep 600, stop_signal: SIGKILL}\n";

    @BeforeAll
    void prepareImage() {
        TestImages.isolateWithImage(box);
    }

    @Test
    void isolationAndLimitsApply() {
        ContainerScenario.run(box);
    }

    @Test
    void eachKeyHasItsEffect() {
        box.write("key", "hunter2");
        box.write("site/index.html", "hello");
        box.write("compose.yaml", IDLE + """
                services:
                  tight:
                    <<: *idle
                    user: app
                    group_add: [redis, "4242"]
                    cap_drop: [ALL]
                    cap_add: [NET_ADMIN]
                    security_opt: [no-new-privileges:true]
                    read_only: true
                    tmpfs: [/scratch:size=1m]
                    shm_size: 2m
                    sysctls: {net.core.somaxconn: 77}
                    ulimits: {nofile: 99}
                    devices: [/dev/zero:/dev/empty]
                    hostname: front
                    domainname: example.test
                    extra_hosts: {far: 192.0.2.9}
                    dns_search: example.test
                    working_dir: /made/here
                    volumes: [./site:/site:ro]
                    secrets: [key, {source: key, target: /etc/own.key, uid: "70", mode: 0400}]
                    configs: [{source: motd, target: /etc/motd}]
                    labels: [tier=front]
                  loose: {<<: *idle, privileged: true, network_mode: host, pid: host}
                  shell: {image: box, stdin_open: true, stop_signal: SIGKILL, network_mode: none}
                  screen: {<<: *idle, entrypoint: [sh, -c, "tty; exec sleep 600"], tty: true, network_mode: none}
                secrets: {key: {file: key}}
                configs: {motd: {content: "welcome\\n"}}
                """);
        box.reeve("up");

        assertThat(box.execIn("tight", """
                        id; pwd; echo $HOME; hostname -f; grep -E '^(CapBnd|NoNewPrivs)' /proc/self/status
                        touch /home/app/x /site/x 2>&1 || true
                        touch /scratch/x; df -k /scratch /dev/shm | awk 'NR > 1 { print $2 }'
                        cat /proc/sys/net/core/somaxconn; ulimit -n; head -c3 /dev/empty | wc -c
                        grep far /etc/hosts; grep search /etc/resolv.conf
                        stat -c '%u %a' /run/secrets/key /etc/own.key; cat /etc/motd /site/index.html""")).isEqualTo("""
                        uid=1000(app) gid=1000(app) groups=50(staff),999(redis),1000(app),4242
                        /made/here
                        /home/app
                        front.example.test
                        CapBnd:\t0000000000001000
                        NoNewPrivs:\t1
                        touch: /home/app/x: Read-only file system
                        touch: /site/x: Read-only file system
                        1024
                        2048
                        77
                        99
                        3
                        192.0.2.9\tfar
                        search example.test
                        1000 444
                        70 400
                        welcome
                        hello""");
        assertThat(box.service("tight").at("/container/labels/tier").asString()).isEqualTo("front");
        assertThat(
                        box.execIn(
                                "loose",
                                "mount -t tmpfs none /root; test -c /dev/kmsg; grep Seccomp: /proc/self/status; readlink /proc/self/ns/net; readlink /proc/self/ns/pid"))
                .isEqualTo("Seccomp:\t0\n"
                        + box.shell("readlink /proc/self/ns/{net,pid}").out());
        assertThat(box.execIn("shell", "ls /sys/class/net")).contains("lo\n").doesNotContain("eth0");
        assertThat(box.logs("screen")).contains("/dev/pts/0");
    }

    @Test
    void theWritableLayerIsPrivateAndSurvivesARestartButNotAChange() {
        box.write(
                "compose.yaml",
                IDLE + "services: {a: {<<: *idle, network_mode: none}, b: {<<: *idle, network_mode: none}}");
        box.reeve("up");
        box.execIn("a", "echo kept >/note; rm /bin/vi");

        box.reeve("restart a");
        assertThat(box.execIn("a", "cat /note; stat -c %a /")).isEqualTo("kept\n755\n");
        box.execIn("b", "test ! -e /note; test -e /bin/vi");

        box.write(
                "compose.yaml",
                IDLE
                        + "services: {a: {<<: *idle, network_mode: none, environment: [A=1]}, b: {runtime: process, command: sleep 600}}");
        box.reeve("up");
        box.execIn("a", "test ! -e /note");
        assertThat(box.service("b").get("runtime").asString()).isEqualTo("process");
        assertThat(box.home().resolve("state/containers/run.shop.b.1")).doesNotExist();
    }

    @Test
    void aBuiltImageSuppliesDefaultsAndIsRebuiltOnRequest() {
        box.write("app/Dockerfile", """
                FROM scratch AS base
                COPY busybox /bin/
                RUN ["/bin/busybox", "--install", "/bin"]
                FROM base AS final
                ARG WORD
                RUN mkdir -p /srv/kept && echo "$WORD" >/srv/word && echo seed >/srv/kept/file && chown -R 70:71 /srv/kept
                ENV GREETING=hello OTHER=image
                WORKDIR /srv
                USER 70:71
                VOLUME /srv/kept
                STOPSIGNAL SIGUSR2
                HEALTHCHECK --interval=1s CMD test -e /srv/kept/ready
                ENTRYPOINT ["sh", "-c"]
                CMD ["trap 'exit 0' USR2; touch kept/ready; while :; do sleep 0.1; done"]
                FROM base AS unwanted
                RUN false
                """);
        box.shell("cp $(command -v busybox) app/");
        String manifest = """
                services:
                  app: {build: {context: app, target: final, args: [WORD=%s]}, environment: {OTHER: own}, network_mode: none}
                  after: {image: shop-app, command: ["echo $$GREETING"], healthcheck: {disable: true}, network_mode: none, rerun: boot, depends_on: {app: {condition: service_healthy}}}
                """;
        box.write("compose.yaml", manifest.formatted("one"));
        box.reeve("up");

        assertThat(box.service("app").get("health").asString()).isEqualTo("healthy");
        assertThat(box.execIn("app", "id -u; echo $GREETING $OTHER; cat word kept/file; echo mine >kept/file"))
                .isEqualTo("70\nhello own\none\nseed\n");
        eventually(() -> assertThat(box.logs("after")).isEqualTo("hello\n"));

        box.write("compose.yaml", manifest.formatted("two"));
        assertThat(box.reeve("up").out()).contains("nothing changed");
        box.reeve("up --build");
        assertThat(box.execIn("app", "cat word kept/file")).isEqualTo("two\nmine\n");
        box.reeve("stop");
        assertThat(box.service("app").get("exit_code").asInt()).isZero();
    }

    /** Runs last, because it changes the agent's settings. */
    @Test
    @Order(Integer.MAX_VALUE)
    void aContainerThatCannotStartReportsWhy() {
        box.write("compose.yaml", IDLE + """
                services:
                  lost: {<<: *idle, command: nothing, restart: no}
                  ghost: {<<: *idle, user: ghost, restart: no}
                  bare: {<<: *idle, volumes: [{type: bind, source: ./absent, target: /x}], restart: no}
                """);
        box.startReeve("up").exits(1);
        eventually(() -> assertThat(box.reeve("status").out())
                .contains("`nothing` not found", "its image has no user 'ghost'", "absent is to be mounted at /x"));

        box.write(
                "compose.yaml",
                IDLE + "services: {a: *idle, b: {<<: *idle, depends_on: {a: {condition: service_healthy}}}}");
        assertThat(box.startReeve("up").exits(1).err()).contains("neither that nor its image has a health check");

        box.stopAgent();
        box.writeSettings("tools: {buildah: /absent/buildah}");
        box.write("compose.yaml", "services: {a: {build: .}}");
        assertThat(box.startReeve("up").exits(1).err()).contains("'build' needs Buildah", "Nothing was changed");
    }
}
