package dev.reeve.api.rest;

import dev.reeve.api.web.PlainHttpServer;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import java.io.IOException;
import java.util.regex.Pattern;

/** The dashboard on loopback. */
public final class LoopbackDashboard {
    public static final String ADDRESS = "127.0.0.1";

    /** Any port is accepted, since ssh may forward another. Other names are refused, to prevent DNS rebinding. */
    private static final Pattern LOOPBACK_HOSTS = Pattern.compile("(?i)(127\\.0\\.0\\.1|localhost|\\[::1])(:\\d+)?");

    private LoopbackDashboard() {}

    /** Returns the port, which the system chooses if it is 0. */
    public static int start(int port, DashboardLogins logins) throws IOException {
        DashboardRoutes dashboard = new DashboardRoutes(logins);
        return PlainHttpServer.start("dashboard", ADDRESS, port, exchange -> {
            if (!LOOPBACK_HOSTS.matcher(exchange.header("Host")).matches()) {
                throw new RefusedException(
                        ErrorCode.FORBIDDEN, "This answers only to the names 127.0.0.1 and localhost.");
            }
            dashboard.serve(exchange);
        });
    }
}
