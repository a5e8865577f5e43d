package dev.reeve.manifest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.value.Durations;
import dev.reeve.manifest.keys.TopLevelKeys;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.LongRange;

class DamagedManifestPropertiesTest {
    private static final String MANIFEST = """
            name: shop
            x-a: &a {stop_signal: SIGINT, ulimits: {nofile: {soft: 1, hard: 2}}}
            services:
              db:
                <<: *a
                command: [db, "${PORT:-5432}"]
                env_file: [{path: .env, required: true}]
                ports: ["127.0.0.1:5432:5432/tcp", {target: 1-2}]
                healthcheck: {http: "https://u:p@[::1]:80/a", status: [2xx], interval: 1.5s}
                logging: {options: {max-size: 1m}}
              web:
                command: serve $A
                working_dir: ~/a
                restart: on-failure:3
                depends_on: {db: {condition: service_healthy}}
                x-reeve: {backoff: {multiplier: 1.5}, healthcheck: {socks5: "u:p@h:1"}}
            """;
    private static final String ENV = "export A=\"b\\n${C:-d}\" # e\nF='g'\nHOME=/h\n";
    private static final List<String> FRAGMENTS = List.of(
            "$",
            "${",
            "}",
            "{",
            "[",
            "]",
            ": ",
            "- ",
            "'",
            "\"",
            "\\",
            "\n",
            "\t",
            "&a ",
            "*a",
            "!reset ",
            "!!x ",
            "~",
            "-",
            "0",
            "99999999999999999999",
            "\\0",
            "\\U",
            "\\UFFFFFFFF",
            "😀",
            "\u0001",
            "? ",
            "|",
            "%",
            "---\n",
            "<<: ",
            "");

    @Property(tries = 3000, seed = "1")
    void anyDamageGivesAProjectOrPrintableMistakes(@ForAll long seed) {
        Random random = new Random(seed);
        FakeHost host = FakeHost.withManifest(damage(MANIFEST, random)).file(".env", damage(ENV, random));
        try {
            assertThat(TopLevelKeys.print(host.load())).containsKey("services");
        } catch (InvalidManifestException invalid) {
            assertThat(invalid.problems())
                    .anyMatch(problem -> problem.toString().contains("error: "));
        }
    }

    @Property(seed = "1")
    void aFormattedDurationReadsBackTheSame(@ForAll @LongRange(max = 300_000_000_000L) long milliseconds) {
        assertThat(Durations.parse(Durations.format(Duration.ofMillis(milliseconds))))
                .hasMillis(milliseconds);
    }

    private static String damage(String text, Random random) {
        StringBuilder damaged = new StringBuilder(text);
        for (int edits = random.nextInt(3); edits > 0; edits--) {
            int at = random.nextInt(damaged.length());
            damaged.replace(at, at + random.nextInt(4), FRAGMENTS.get(random.nextInt(FRAGMENTS.size())));
        }
        return damaged.toString();
    }
}
