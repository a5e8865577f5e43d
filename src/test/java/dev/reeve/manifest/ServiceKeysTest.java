package dev.reeve.manifest;

import static dev.reeve.manifest.FakeHost.withKeys;
import static dev.reeve.manifest.FakeHost.withManifest;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Port;
import dev.reeve.base.value.Signal;
import dev.reeve.manifest.spec.Backoff;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.LogLimits;
import dev.reeve.manifest.spec.Placement;
import dev.reeve.manifest.spec.Probe;
import dev.reeve.manifest.spec.ResourceLimits;
import dev.reeve.manifest.spec.RestartPolicy;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.SupervisionPolicy;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ServiceKeysTest {
    @Test
    void aBareServiceGetsTheDocumentedDefaults() {
        ServiceSpec web = withKeys("").web();

        assertThat(web.policy())
                .isEqualTo(new SupervisionPolicy(
                        1,
                        List.of(),
                        new RestartPolicy(RestartPolicy.Mode.ON_FAILURE, 0),
                        new Backoff(Duration.ofSeconds(1), Duration.ofSeconds(30), 2, Duration.ofSeconds(30)),
                        Duration.ofSeconds(60),
                        false,
                        true,
                        false,
                        null,
                        new Placement(List.of(), 0, null)));
        assertThat(web.process().workingDir()).isEqualTo("/shop");
        assertThat(web.process().stopSignal()).isEqualTo(new Signal(15));
        assertThat(web.process().stopGracePeriod()).hasSeconds(10);
        assertThat(web.process().logging()).isEqualTo(new LogLimits(new ByteSize(10 << 20), 5));
        assertThat(web.healthCheck()).isNull();
    }

    @Test
    void scalarsKeepTheirSourceTextAndAreTypedByTheSchema() {
        ServiceSpec web = withKeys(
                        "restart: no, ports: [2222:22], environment: {A: yes, B: 0755, C: 1.10, D: 1e3, E: '', F: 'null'}")
                .web();

        assertThat(web.policy().restart().mode()).isEqualTo(RestartPolicy.Mode.NO);
        assertThat(web.ports()).map(Port::toString).containsExactly("2222:22/tcp");
        assertThat(web.process().environment())
                .isEqualTo(Map.of("A", "yes", "B", "0755", "C", "1.10", "D", "1e3", "E", "", "F", "null"));
    }

    @Test
    void keywordsMayBeInAnyLetterCase() {
        String clean = "restart: on-failure:3, stop_signal: SIGINT, tty: true, start_timeout: 5s, ports: [53/udp], "
                + "healthcheck: {test: [CMD, a]}, logging: {driver: local, options: {max-size: 1m}}";
        String odd = "restart: On-Failure:3, stop_signal: sigInt, tty: TRUE, start_timeout: 5S, ports: [53/UDP], "
                + "healthcheck: {test: [cmd, a]}, logging: {driver: LOCAL, options: {max-size: 1MB}}";

        assertThat(withKeys(odd).web()).isEqualTo(withKeys(clean).web());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "exec nginx -g 'daemon off;'",
                "exec ./run \"$A; b\" ${C:-d} 2>&1 >log",
                "exec serve a\\;b",
                "cd app && exec serve",
                "A=1 B='c d' exec serve",
                "set -e\n\nmigrate; exec serve \\\n -v\n"
            })
    void theLastProgramOfAPlainScriptReplacesItsShell(String expected) {
        assertThat(new CommandLine.Shell(expected.replace("exec ", "")).arguments())
                .containsExactly("/bin/sh", "-c", expected);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "a | b",
                "a || b",
                "a &",
                "a & b",
                "a $(b; c)",
                "a ${B:-c;d e}",
                "exit 3",
                "a; echo b",
                "$PROGRAM",
                "A=1",
                "exec a",
                "trap c EXIT; a",
                ". ./functions; a",
                "while a; do b; done",
                "cat <<END\na\nEND",
                "a # b; c",
                "f() { a; }; f"
            })
    void anyOtherScriptIsLeftAsItIs(String script) {
        assertThat(new CommandLine.Shell(script).arguments()).containsExactly("/bin/sh", "-c", script);
    }

    @ParameterizedTest
    @CsvSource({
        "80,80/tcp",
        "8080:80,8080:80/tcp",
        "127.0.0.1:53:53/udp,127.0.0.1:53:53/udp",
        "[::1]:80:80,[::1]:80:80/tcp",
        "::1:80:80,[::1]:80:80/tcp",
        "127.0.0.1::80,127.0.0.1::80/tcp",
        "10-12:20-22,10-12:20-22/tcp"
    })
    void portsFollowComposesShortSyntax(String text, String canonical) {
        assertThat(Port.parse(text)).hasToString(canonical);
    }

    @Test
    void theLongFormsMeanTheSameAsTheShort() {
        ServiceSpec brief = withKeys(
                        "ports: ['127.0.0.1:53:53/udp'], environment: [A=1=2], scale: 2, ulimits: {nofile: 9}")
                .web();
        ServiceSpec full = withKeys(
                        "ports: [{target: 53, published: '53', host_ip: 127.0.0.1, protocol: udp}], environment: {A: 1=2}, "
                                + "deploy: {replicas: 2}, ulimits: {nofile: {soft: 9, hard: 9}}")
                .web();

        assertThat(full).isEqualTo(brief);
    }

    @ParameterizedTest
    @CsvSource({"1m30s,90000", "1.5s,1500", "250ms,250", "1h,3600000", "2000us,2", "0,0"})
    void durationsCombineUnits(String text, long milliseconds) {
        assertThat(Durations.parse(text)).hasMillis(milliseconds);
    }

    @Test
    void limitsMeanTheSameInEitherPlaceAndZeroIsNone() {
        ServiceSpec web = withKeys("mem_limit: 1g, cpus: .5, pids_limit: 9, cpu_shares: 2")
                .web();

        assertThat(web.limits()).isEqualTo(new ResourceLimits(new ByteSize(1 << 30), 2, 0.5, 9));
        assertThat(web.declared())
                .containsAllEntriesOf(
                        Map.of("mem_limit", "1073741824", "cpus", "0.5", "pids_limit", "9", "cpu_shares", "2"));
        assertThat(withKeys("cpu_shares: 2, deploy: {resources: {limits: {memory: 1024M, cpus: '0.50', pids: 9}}}")
                        .web())
                .isEqualTo(web);
        assertThat(withKeys("mem_limit: 0, cpus: 0, pids_limit: -1, cpu_shares: 0")
                        .web())
                .isEqualTo(withKeys("").web());
    }

    @Test
    void onlyTheFewListedVariablesAreInheritedFromTheCaller() {
        ServiceSpec web = withKeys("environment: [PASSED, UNSET]")
                .variable("PATH", "/bin")
                .variable("SECRET", "x")
                .variable("PASSED", "y")
                .web();

        assertThat(web.process().inherited()).isEqualTo(Map.of("PATH", "/bin"));
        assertThat(web.process().environment()).isEqualTo(Map.of("PASSED", "y"));
    }

    @Test
    void aServiceThatAnotherWaitsToCompleteIsNotRestarted() {
        FakeHost host = withManifest("""
                services:
                  job: {command: a}
                  web: {command: b, depends_on: {job: {condition: service_completed_successfully}}}
                """);

        assertThat(host.service("job").policy().restart().afterFailure()).isFalse();
        assertThat(host.web().policy().restart().afterFailure()).isTrue();
    }

    @Test
    void composesOwnAllowanceLengthensTheStartTimeoutOnlyWhereItWasWritten() {
        assertThat(withKeys("start_timeout: 2s, healthcheck: {tcp: 1}").web().readinessLimit())
                .hasSeconds(2);
        assertThat(withKeys("healthcheck: {tcp: 1, start_period: 2m, interval: 10s, retries: 5}")
                        .web()
                        .readinessLimit())
                .hasSeconds(170);
    }

    @ParameterizedTest
    @ValueSource(strings = {"{test: [NONE]}", "{test: a, disable: true}"})
    void aHealthCheckCanBeTurnedOff(String check) {
        assertThat(withKeys("healthcheck: " + check).web().healthCheck()).isNull();
    }

    @Test
    void keysUnderXReeveCountAndItsProbeWins() {
        ServiceSpec web = withKeys(
                        "healthcheck: {test: curl, retries: 7}, x-reeve: {autostart: false, healthcheck: {tcp: 80}}")
                .web();

        assertThat(web.policy().autostart()).isFalse();
        assertThat(web.healthCheck().probe()).isEqualTo(new Probe.Tcp(new Endpoint(null, 80, null)));
        assertThat(web.healthCheck().retries()).isEqualTo(7);
    }

    /** Stored specs are compared with this form. If this test must change, an upgrade restarts users' services. */
    @Test
    void theCanonicalFormIsStable() {
        ServiceSpec web = withKeys("""
                        user: app, tty: yes, working_dir: a/../b, environment: {A: 1}, stop_signal: INT, stop_grace_period: 1m,
                            ports: [90, '1.2.3.4:80:80'], ulimits: {nofile: -1}, logging: {options: {max-size: 1k, max-file: 2}},
                            healthcheck: {http: 81, status: [2xx, 404], interval: 1s, retries: 2, restart: no},
                            restart: always, scale: 3, autostart: no, start_timeout: 1s, backoff: {initial: 0s}""").web();

        assertThat(web.declared().entrySet())
                .map(entry -> entry.toString().replace('\0', '|'))
                .containsExactly(
                        "command=shell|serve",
                        "environment.A=1",
                        "healthcheck.http=http://127.0.0.1:81/",
                        "healthcheck.interval=1000ms",
                        "healthcheck.restart=false",
                        "healthcheck.retries=2",
                        "healthcheck.status=200-299|404",
                        "logging.max-file=2",
                        "logging.max-size=1024",
                        "ports=1.2.3.4:80:80/tcp|90/tcp",
                        "stop_grace_period=60000ms",
                        "stop_signal=2",
                        "tty=true",
                        "ulimits.nofile=-1:-1",
                        "user=app",
                        "working_dir=/shop/b");
        assertThat(withKeys("").web().declared()).containsOnlyKeys("command", "working_dir");
    }
}
