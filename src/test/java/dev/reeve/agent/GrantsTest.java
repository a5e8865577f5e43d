package dev.reeve.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.RefusedException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class GrantsTest {
    private static final Moment START = new Moment(0);
    private final Grants<String> grants = new Grants<>();

    @Test
    void aGrantIsGoodOnceForItsUserAndForUnderAMinute() {
        String token = grants.give("right", "ann", START);
        assertThat(grants.take(token, "ann", new Moment(59_999))).contains("right");
        assertThat(grants.take(token, "ann", new Moment(59_999))).isEmpty();
        assertThat(grants.take(grants.give("right", "ann", START), "ann", new Moment(60_000)))
                .isEmpty();
        assertThat(grants.take(grants.give("right", "ann", START), "bob", START))
                .isEmpty();
    }

    @Test
    void unusedGrantsAreBoundedUntilTheyExpire() {
        IntStream.range(0, Grants.MAX_OUTSTANDING).forEach(_ -> grants.give("right", "ann", START));
        assertThatThrownBy(() -> grants.give("right", "ann", START)).isInstanceOf(RefusedException.class);
        assertThat(grants.give("right", "ann", START.plus(Grants.LIFETIME))).hasSize(64);
    }
}
