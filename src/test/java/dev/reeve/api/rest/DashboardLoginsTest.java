package dev.reeve.api.rest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.api.request.RequestHandler;
import dev.reeve.base.error.RefusedException;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class DashboardLoginsTest {
    private long now;
    private final RequestHandler handler = new RestClient(Path.of("/nowhere"));
    private final DashboardLogins logins = new DashboardLogins(handler, () -> now);

    @Test
    void aCodeWorksOnceAndItsTokenDoesNotExpire() {
        String code = logins.newCode();
        now += DashboardLogins.CODE_LIFETIME.toMillis();
        String token = logins.redeem(code);
        now += Duration.ofDays(9).toMillis();

        assertThat(logins.admit(token)).isSameAs(handler);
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
