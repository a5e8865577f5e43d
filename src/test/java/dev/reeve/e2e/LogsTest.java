package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.testing.TestFiles;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class LogsTest extends SharedAgentFixture {
    private static final String GATE = "gate() { until [ -e $1 ]; do sleep 0.05; done; }\n";

    static String numbers(int first, int last) {
        return IntStream.rangeClosed(first, last).mapToObj(i -> i + "\n").collect(joining());
    }

    private List<Path> files(String instance) {
        return TestFiles.list(box.home().resolve("log/shop/" + instance)).stream()
                .filter(file -> file.toString().endsWith(".log"))
                .toList();
    }

    @Test
    void linesOfAnyShapeAreKeptByteForByte() {
        box.shell(
                "{ head -c 1000000 /dev/zero | tr '\\0' a; echo; printf '\\377\\376\\n'; yes é | tr -d '\\n' | head -c 20000000; } >shapes");
        box.up("web: {command: \"printf '\\\\303'; sleep 0.1; printf '\\\\251\\\\n'; cat shapes\"}");
        eventually(() -> assertThat(box.state("web")).isEqualTo("completed"));

        ByteArrayOutputStream expected = new ByteArrayOutputStream();
        expected.writeBytes("é\n".getBytes(UTF_8));
        expected.writeBytes(TestFiles.bytes(box.directory.resolve("shapes")));
        assertThat(Arrays.mismatch(box.reeve("logs --raw").bytes(), expected.toByteArray()))
                .isEqualTo(-1);
        assertThat(files("web.1")).hasSize(3).allMatch(file -> file.toFile().length() <= 10 << 20);
        assertThat(box.reeve("logs").out().lines().map(String::length)).containsExactly(7, 1_000_006, 8, 10_000_006);
        List<JsonNode> records = box.reeve("logs --json --tail 2").jsonLines();
        assertThat(records.getFirst().get("raw_base64").asString()).isEqualTo("//4=");
        assertThat(records.subList(1, records.size()))
                .allMatch(record -> record.get("raw").asString().length() <= 32_768 && !record.has("raw_base64"));
    }

    @Test
    void aFollowerGetsEachLineOnceThroughRotationRestartsAndTheDirectoriesDeletion() {
        box.write("count", GATE + """
                [ -e again ] && { seq 30001 30100; exec sleep 600; }
                echo 0; gate following
                for i in $(seq 0 19); do seq $((i * 1000 + 1)) $((i * 1000 + 1000)); done
                gate deleted; seq 20001 30000; touch again; exit 1
                """);
        box.up("web: {command: sh count, backoff: {initial: 0s}, logging: {options: {max-size: 4k, max-file: 100}}}");
        TestProcess follower = box.startReeve("logs -f --raw");
        eventually(() -> assertThat(follower.out()).isEqualTo("0\n"));

        box.write("following", "");
        eventually(() -> assertThat(follower.out()).endsWith("\n20000\n"));
        assertThat(files("web.1"))
                .hasSizeGreaterThan(25)
                .allMatch(file ->
                        TestFiles.read(file).endsWith("\n") && file.toFile().length() <= 4096);
        box.shell("rm -r \"$REEVE_HOME/log/shop\"; touch deleted");

        eventually(() -> assertThat(follower.out()).isEqualTo(numbers(0, 30_100)));
        assertThat(follower.err()).isEmpty();
        assertThat(files("web.1").stream().map(TestFiles::read).collect(joining()))
                .isEqualTo(numbers(20_001, 30_100));
        assertThat(box.reeve("logs --raw").out()).isEqualTo(numbers(20_001, 30_100));
        assertThat(box.reeve("logs --raw --tail 0").out()).isEmpty();
    }

    @Test
    void aFloodIsKeptWholeInFilesThatEndWithALine() {
        box.shell("seq 3000000 >lines");
        box.up("web: {command: cat lines, logging: {options: {max-size: 2m, max-file: 20}}}");
        eventually(() -> assertThat(box.state("web")).isEqualTo("completed"));

        List<String> segments = files("web.1").stream().map(TestFiles::read).toList();
        assertThat(segments.stream().map(text -> text.endsWith("\n") && text.length() <= 2 << 20))
                .hasSizeGreaterThan(10)
                .containsOnly(true);
        assertThat(Arrays.mismatch(
                        box.reeve("logs --raw --tail all").bytes(), TestFiles.bytes(box.directory.resolve("lines"))))
                .isEqualTo(-1);
    }

    @Test
    void aFrozenFollowerSlowsNothingAndLearnsHowManyBytesItMissed() {
        box.write("flood", GATE + "echo 0; gate frozen; seq 3000000; touch done; exec sleep 600");
        box.up("web: {command: sh flood, logging: {options: {max-size: 1m, max-file: 2}}}");
        TestProcess follower = box.startReeve("logs -f --raw");
        eventually(() -> assertThat(follower.out()).isEqualTo("0\n"));

        TestBox.signal(follower.id(), "STOP");
        box.write("frozen", "");
        eventually(() -> assertThat(box.directory.resolve("done")).exists());
        TestBox.signal(follower.id(), "CONT");

        eventually(() -> assertThat(follower.out().endsWith("\n3000000\n")).isTrue());
        long missed = Pattern.compile("missed (\\d+) bytes")
                .matcher(follower.err())
                .results()
                .mapToLong(match -> Long.parseLong(match.group(1)))
                .sum();
        assertThat(missed).isPositive().isEqualTo(numbers(0, 3_000_000).length() - follower.bytes().length);
        assertThat(files("web.1")).hasSize(2);
    }

    @Test
    void servicesAreMergedByTimeAndFilteredByLevelAndAge() {
        box.write(
                "a",
                GATE
                        + "echo '{\"level\":\"error\",\"msg\":\"one\",\"n\":1}'; sleep 0.2; touch 1; gate 2; printf thr; sleep 0.1; echo WARN four >&2; sleep 0.1; echo ee");
        box.write("b", GATE + "gate 1; echo level=info msg=two; sleep 0.2; touch 2");
        box.up("a: {command: sh a}\nbee: {command: sh b}");
        eventually(() -> assertThat(box.state("a")).isEqualTo("completed"));

        assertThat(box.reeve("logs").out()).isEqualTo("""
                a   | {"level":"error","msg":"one","n":1}
                bee | level=info msg=two
                a   | WARN four
                a   | three
                """);
        List<JsonNode> records = box.reeve("logs --json").jsonLines();
        assertThat(records)
                .map(record -> Stream.of("source", "stream", "level", "message", "fields")
                        .map(key -> record.get(key).toString().replace("\"", ""))
                        .collect(joining(" ")))
                .containsExactly(
                        "a stdout error one {level:error,msg:one,n:1}",
                        "bee stdout info two {level:info,msg:two}",
                        "a stderr warn four {}",
                        "a stdout unknown three {}");
        assertThat(box.reeve("logs --level warn --tail 1 --raw").out()).isEqualTo("WARN four\n");
        assertThat(box.reeve("logs --raw --since " + records.get(1).get("time").asString())
                        .out())
                .startsWith("level=info")
                .hasLineCount(3);
        box.environment.put("TZ", "UTC+3");
        assertThat(box.reeve("logs --timestamps bee").out())
                .as("three hours west, as for date")
                .contains("-03:00 ");
        assertThat(box.startReeve("logs be").exits(2).err()).contains("Did you mean 'bee'?");
    }

    @Test
    void aFollowerSeesAPromptAndNewServicesAndFreesAllWhenItLeaves() {
        String prompt = "prompt: {command: 'printf ready?; exec sleep 600'}";
        box.up(prompt);
        Path descriptors = Path.of("/proc/" + box.agent().pid() + "/fd");
        TestProcess follower = box.startReeve("logs -f");
        eventually(() -> assertThat(follower.out()).isEqualTo("prompt | ready?"));

        box.up(prompt + "\nlate: {command: echo here}");
        eventually(() -> assertThat(follower.out()).isEqualTo("prompt | ready?\nlate   | here\n"));
        follower.kill();

        eventually(
                () -> assertThat(box.shell("ls -l " + descriptors + " || true").out())
                        .contains("agent.db")
                        .doesNotContain("current.log", "inotify"));
    }

    /** Runs first, so that the only "boot complete" event is its own. */
    @Test
    @Order(1)
    void eventsCanBeFollowedFromACursorAcrossAgents() {
        box.up("web: {command: sleep 600}");
        eventually(() -> assertThat(box.events()).contains("boot complete"));
        long cursor = box.reeve("events --json --tail 1").json().get("cursor").asLong();
        box.reeve("stop");
        box.restartAgent();

        TestProcess follower = box.startReeve("events -f --json --after " + cursor);
        box.reeve("start");

        eventually(() -> assertThat(follower.jsonLines())
                .map(event -> event.get("state").asString(event.get("type").asString()))
                .containsExactly(
                        "stopping",
                        "stopped",
                        "agent_started",
                        "boot_started",
                        "starting",
                        "running",
                        "boot_layer_complete",
                        "boot_complete"));
        assertThat(follower.jsonLines())
                .map(event -> event.get("cursor").asLong())
                .containsExactlyElementsOf(
                        LongStream.rangeClosed(cursor + 1, cursor + 8).boxed().toList());
    }

    /** Runs early, while there are too few events for the default tail to cut. */
    @Test
    @Order(2)
    void theDefaultTailNeverCutsFilteredOutputAndAlwaysReportsACut() {
        box.up("web: {command: 'echo ERROR first; seq -f \"ERROR %g\" 1500'}");
        eventually(() -> assertThat(box.state("web")).isEqualTo("completed"));

        for (String options : List.of("", " --since 1d", " --level error", " --json", " --raw")) {
            assertThat(box.reeve("logs" + options).out()).as(options).hasLineCount(1501);
        }
        assertThat(box.reeve("logs --since 1d --tail 3").out()).hasLineCount(3);
        assertThat(onTerminal("logs --since 1d")).contains("first").doesNotContain("--tail all");
        assertThat(onTerminal("logs --level error")).contains("first");
        assertThat(onTerminal("logs --tail 1000")).doesNotContain("first", "--tail all");
        assertThat(onTerminal("logs")).doesNotContain("first").contains("last 1000 lines", "--tail all");
        assertThat(onTerminal("events")).contains("boot").doesNotContain("--tail all");

        assertThat(overHttp("/v1/projects/shop/logs?since=1d")).hasLineCount(1501);
        assertThat(overHttp("/v1/projects/shop/logs?level=error")).hasLineCount(1501);
        assertThat(overHttp("/v1/projects/shop/logs")).hasLineCount(1000);
        for (String filter : List.of("since: \\\"1d\\\"", "level: ERROR")) {
            box.write("query", "{\"query\": \"{logs(project: \\\"shop\\\", " + filter + ") {raw}}\"}");
            assertThat(overHttp("/graphql -H Content-Type:application/json -d @query"))
                    .contains("ERROR first");
        }
    }

    @Test
    void onlyRawOutputPassesTerminalControlSequences() {
        String said = "\033]0;title\007\033[2Ja\u009b1Ab\033P+q\033\\\b\r\033[31mred\n";
        box.write("said", said);
        box.manifest("web: {command: 'cat said; exit 1', restart: no, healthcheck: {test: cat said; false}}");

        assertThat(box.startReeve("up").exits(1).err())
                .contains("| ab \033[31mred\033[0m\n")
                .doesNotContain("title", "[2J");
        assertThat(box.reeve("logs").out()).isEqualTo("web | ab \033[31mred\033[0m\n");
        assertThat(box.reeve("logs --raw").out()).isEqualTo(said);
        TestProcess json = box.reeve("logs --json");
        assertThat(json.out().strip()).doesNotContainPattern("\\p{Cc}");
        assertThat(json.json().get("raw").asString()).isEqualTo(said.stripTrailing());
        assertThat(box.startReeve("up --attach").exits(1).out()).isEqualTo("web | ab \033[31mred\033[0m\n");
    }

    @Test
    void anEscapeSequenceThatArrivesInChunksIsRemovedWhole() {
        box.write("slow", GATE + "printf 'a\\033]0;ti'; gate 1; printf 'tle\\007b\\033[3'; gate 2; echo 2mc");
        box.up("web: {command: sh slow}");
        TestProcess follower = box.startReeve("logs -f");

        eventually(() -> assertThat(follower.out()).isEqualTo("web | a"));
        box.write("1", "");
        eventually(() -> assertThat(follower.out()).isEqualTo("web | ab"));
        box.write("2", "");
        eventually(() -> assertThat(follower.out()).isEqualTo("web | ab\033[32mc\033[0m\n"));
    }

    private String onTerminal(String arguments) {
        return box.shell("script -qec \"$0 " + arguments + "\" /dev/null").out();
    }

    private String overHttp(String request) {
        return box.shell("curl -sS --unix-socket \"$(find \"$REEVE_HOME\" -name agent.sock)\" http://reeve" + request
                        + " | grep .")
                .out();
    }
}
