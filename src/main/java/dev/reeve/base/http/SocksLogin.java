package dev.reeve.base.http;

import dev.reeve.base.value.ProxyUrl;
import java.io.IOException;
import java.net.Authenticator;
import java.net.PasswordAuthentication;
import org.jspecify.annotations.Nullable;

/** Gives a SOCKS proxy its login. The JDK's authenticator is global, so the login is scoped to the requesting thread. */
final class SocksLogin extends Authenticator {
    private static final ScopedValue<ProxyUrl> PROXY = ScopedValue.newInstance();

    static {
        Authenticator.setDefault(new SocksLogin());
    }

    private SocksLogin() {}

    static <T> T during(ProxyUrl proxy, ScopedValue.CallableOp<T, IOException> request) throws IOException {
        return ScopedValue.where(PROXY, proxy).call(request);
    }

    @Override
    protected @Nullable PasswordAuthentication getPasswordAuthentication() {
        return PROXY.isBound()
                ? new PasswordAuthentication(
                        PROXY.get().user(), PROXY.get().password().toCharArray())
                : null;
    }
}
