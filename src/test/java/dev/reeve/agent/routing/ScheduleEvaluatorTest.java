package dev.reeve.agent.routing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.RouteState;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.manifest.spec.Cron;
import dev.reeve.manifest.spec.RouteSpec;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScheduleEvaluatorTest {
    private static RouteSpec route(String from, String until) {
        return new RouteSpec(
                "tv",
                List.of(),
                "proxy",
                new RouteSpec.Schedule(Cron.parse(from), Cron.parse(until), "Europe/Berlin"),
                RouteSpec.Fallback.BLOCK,
                RouteSpec.Fallback.BLOCK);
    }

    /** Berlin skips 02:00 to 03:00 on 29 March 2026, and has it twice on 25 October. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0 20 * * *   | 0 7 * * *    | 2026-01-10T19:59:59+01:00 | false | 2026-01-10T20:00+01:00
            0 20 * * *   | 0 7 * * *    | 2026-01-10T20:00:00+01:00 | true  | 2026-01-11T07:00+01:00
            0 20 * * *   | 0 7 * * *    | 2026-03-28T23:00:00+01:00 | true  | 2026-03-29T07:00+02:00
            30 2 * * *   | 0 7 * * *    | 2026-03-29T01:00:00+01:00 | false | 2026-03-29T03:00+02:00
            30 2 * * *   | 0 7 * * *    | 2026-03-29T03:00:00+02:00 | true  | 2026-03-29T07:00+02:00
            10 2 * * *   | 40 2 * * *   | 2026-03-29T01:00:00+01:00 | false | 2026-03-30T02:10+02:00
            10 2 * * *   | 40 2 * * *   | 2026-10-25T02:20:00+02:00 | true  | 2026-10-25T02:40+02:00
            10 2 * * *   | 40 2 * * *   | 2026-10-25T02:20:00+01:00 | false | 2026-10-26T02:10+01:00
            0 20 * * *   | 30 2 * * *   | 2026-10-25T02:00:00+01:00 | false | 2026-10-25T20:00+01:00
            0 18 * * FRI | 0 6 * * mon  | 2026-01-11T12:00:00+01:00 | true  | 2026-01-12T06:00+01:00
            0 0 * * *    | 0 0 * * 6,7  | 2026-01-10T12:00:00+01:00 | false | 2026-01-12T00:00+01:00
            0 0 29 2 *   | 0 0 1 3 *    | 2026-01-10T12:00:00+01:00 | false | 2028-02-29T00:00+01:00
            """)
    void theStateFollowsFromTheClockAlone(
            String from, String until, OffsetDateTime now, boolean on, OffsetDateTime next) {
        ScheduleEvaluator.Result reading = ScheduleEvaluator.evaluate(route(from, until), now.toInstant());

        assertThat(List.<Object>of(reading.on(), reading.next())).containsExactly(on, next.toInstant());
    }

    @Test
    void theLibraryAgreesWithACrontabOverFiveMonths() {
        Map<String, Predicate<LocalDateTime>> meanings = Map.of(
                "0 20 * * 1-5",
                        time -> time.getHour() == 20 && time.getDayOfWeek().getValue() <= 5,
                "0 */5 31 * *", time -> time.getHour() % 5 == 0 && time.getDayOfMonth() == 31,
                "0 3,23 13 * SUN",
                        time -> time.getHour() % 20 == 3
                                && (time.getDayOfMonth() == 13
                                        || time.getDayOfWeek().getValue() == 7),
                "0 7 * feb,DEC 0",
                        time -> time.getHour() == 7
                                && time.getMonthValue() % 10 == 2
                                && time.getDayOfWeek().getValue() == 7,
                "0 9 * * FRI-SUN",
                        time -> time.getHour() == 9 && time.getDayOfWeek().getValue() >= 5);
        meanings.forEach((text, meaning) -> {
            Cron cron = Cron.parse(text);
            for (LocalDateTime time = LocalDateTime.of(2027, 11, 1, 0, 0);
                    time.getMonthValue() != 4;
                    time = time.plusHours(7)) {
                assertThat(cron.atOrBefore(time))
                        .as(text + " at " + time)
                        .isEqualTo(Stream.iterate(time, hour -> hour.minusHours(1))
                                .filter(meaning)
                                .findFirst());
                assertThat(cron.after(time))
                        .as(text + " after " + time)
                        .isEqualTo(Stream.iterate(time, hour -> hour.plusHours(1))
                                .skip(1)
                                .filter(meaning)
                                .findFirst());
            }
        });
    }

    @Test
    void aPauseOrResumeLastsUntilTheSchedulesNextChange() {
        RouteSpec route = route("0 20 * * *", "0 7 * * *");
        GatewayAllocation allocation = new GatewayAllocation(new ServiceId("home", "proxy"), 1, null);
        Instant evening = Instant.parse("2026-01-10T21:00:00Z");
        Function<StoredRouteState, IntFunction<EffectiveRoute>> after = stored -> hours ->
                EffectiveRoute.of(route, allocation, stored, Optional.empty(), evening.plus(Duration.ofHours(hours)));

        IntFunction<EffectiveRoute> paused = after.apply(StoredRouteState.NEW.withHold(false, route, evening));
        assertThat(IntStream.of(0, 12, 23).mapToObj(paused))
                .map(EffectiveRoute::reason)
                .containsExactly("paused", "off by its schedule", "");
        assertThat(paused.apply(0).until()).isEqualTo("2026-01-11T19:00:00Z");

        IntFunction<EffectiveRoute> resumed =
                after.apply(StoredRouteState.NEW.withHold(true, route, evening.minus(Duration.ofHours(5))));
        assertThat(IntStream.of(-4, 0, 12).mapToObj(resumed))
                .map(EffectiveRoute::state)
                .containsExactly(RouteState.ROUTED, RouteState.ROUTED, RouteState.BLOCKED);
    }
}
