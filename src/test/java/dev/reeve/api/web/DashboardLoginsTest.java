package dev.reeve.api.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.api.Oversight;
import dev.reeve.api.SocketOversight;
import dev.reeve.base.error.RefusedException;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class DashboardLoginsTest {
    private long now;
    private final Oversight oversight = new SocketOversight(Path.of("/nowhere"));
    private final DashboardLogins logins = new DashboardLogins(oversight, () -> now);

    @Test
    void aCodeIsGoodOnceAndItsTokenForGood() {
        String code = logins.newCode();
        now += DashboardLogins.CODE_LIFETIME.toMillis();
        String token = logins.redeem(code);
        now += Duration.ofDays(9).toMillis();

        assertThat(logins.admit(token)).isSameAs(oversight);
        assertThatThrownBy(() -> logins.redeem(code)).isInstanceOf(RefusedException.class);
        assertThatThrownBy(() -> logins.redeem(token)).isInstanceOf(RefusedException.class);
    }

    @Test
    void anOldCodeIsRefused() {
        String code = logins.newCode();
        now += DashboardLogins.CODE_LIFETIME.toMillis() + 1;

        assertThatThrownBy(() -> logins.redeem(code)).hasMessageContaining("too old");
    }
}
