package dev.reeve.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import java.io.IOException;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the fuzzers' checks on a fixed series of damaged seeds. */
class DamagedInputTest {
    private static final int TRIES = 400;
    private static final byte[] EXTREMES = {0, 1, -1, 127, -128, '\n', '9', '-'};

    static Set<String> targets() {
        return Targets.ALL.keySet();
    }

    @ParameterizedTest
    @MethodSource("targets")
    void damageIsAcceptedOrRefusedAndNothingElse(String name) throws IOException {
        Target target = Targets.ALL.get(name);
        List<byte[]> seeds = target.seeds();
        Random random = new Random(1);
        for (int round = 0; round < TRIES; round++) {
            byte[] input = damage(seeds.get(round % seeds.size()), random);
            assertThatCode(() -> target.check(input))
                    .as(() -> Base64.getEncoder().encodeToString(input))
                    .doesNotThrowAnyException();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"requests", "session", "channel", "guest", "dns"})
    void theParsersInCSurviveDamageUnderSanitizers(String name) throws IOException, InterruptedException {
        Process run = new ProcessBuilder("scripts/fuzz", "--seeded", name)
                .redirectErrorStream(true)
                .start();

        assertThat(run.getInputStream()).asString(UTF_8).startsWith(name + ": nothing found. Done ");
        assertThat(run.waitFor()).isZero();
    }

    private static byte[] damage(byte[] seed, Random random) {
        byte[] input = Arrays.copyOf(seed, random.nextInt(8) == 0 ? 1 + random.nextInt(seed.length) : seed.length);
        for (int edits = random.nextInt(5); edits > 0; edits--) {
            input[random.nextInt(input.length)] = random.nextBoolean()
                    ? EXTREMES[random.nextInt(EXTREMES.length)]
                    : seed[random.nextInt(seed.length)];
        }
        return input;
    }
}
