package dev.reeve.api.web;

import java.io.IOException;
import java.util.regex.Pattern;

/** The dashboard on loopback. */
public final class LoopbackDashboard {
    public static final String ADDRESS = "127.0.0.1";

    /** With any port, since ssh may forward another. A name that somebody has pointed at loopback is not among them. */
    private static final Pattern OWN_NAMES = Pattern.compile("(?i)(127\\.0\\.0\\.1|localhost|\\[::1])(:\\d+)?");

    private LoopbackDashboard() {}

    /** Returns the port, which the system chooses if it is 0. */
    public static int start(int port, DashboardLogins logins) throws IOException {
        DashboardRoutes dashboard = new DashboardRoutes(logins);
        return PlainHttpServer.start("dashboard", ADDRESS, port, (exchange, done) -> {
            if (OWN_NAMES.matcher(exchange.header("Host")).matches()) {
                dashboard.serve(exchange, done);
            } else {
                RouteDispatcher.refuse(exchange, done, "This answers only to the names 127.0.0.1 and localhost.");
            }
        });
    }
}
