package dev.reeve.agent.handler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.error.RefusedException;
import dev.reeve.core.lifecycle.MonotonicTime;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SessionGrantsTest {
    private static final MonotonicTime START = new MonotonicTime(0);
    private final SessionGrants<String> grants = new SessionGrants<>();

    @Test
    void aGrantIsGoodOnceForItsUserAndForUnderAMinute() {
        String token = grants.issue("right", "ann", START);
        assertThat(grants.redeem(token, "ann", new MonotonicTime(59_999))).contains("right");
        assertThat(grants.redeem(token, "ann", new MonotonicTime(59_999))).isEmpty();
        assertThat(grants.redeem(grants.issue("right", "ann", START), "ann", new MonotonicTime(60_000)))
                .isEmpty();
        assertThat(grants.redeem(grants.issue("right", "ann", START), "bob", START))
                .isEmpty();
    }

    @Test
    void unusedGrantsAreBoundedUntilTheyExpire() {
        IntStream.range(0, SessionGrants.MAX_OUTSTANDING).forEach(_ -> grants.issue("right", "ann", START));
        assertThatThrownBy(() -> grants.issue("right", "ann", START)).isInstanceOf(RefusedException.class);
        assertThat(grants.issue("right", "ann", START.plus(SessionGrants.LIFETIME)))
                .hasSize(64);
    }
}
