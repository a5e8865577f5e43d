package dev.reeve.cli;

import dev.reeve.api.rest.DashboardLogins;
import dev.reeve.api.rest.DashboardRoutes;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.Tty;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "ui",
        description = {
            "Open the dashboard in a browser.",
            "Serves it on loopback until you press Ctrl-C. Each login link works once."
        },
        footer = """

                Examples:
                  reeve ui
                  reeve ui --port 8044 --no-open     For use through `ssh -L 8044:127.0.0.1:8044`
                  reeve ui --context home            A fleet's dashboard""")
final class UiCommand extends MonitoringCommand {
    private static final int MAX_PORT = 65535;
    private static final Duration BACKGROUND_PAUSE = Duration.ofSeconds(1);

    @Option(names = "--port", paramLabel = "PORT", description = "The port to listen on. Default: any free port.")
    int port;

    @Option(names = "--no-open", description = "Only print the link.")
    boolean noOpen;

    @Option(names = "--json", description = "Print each link as JSON, and do not open a browser.")
    boolean json;

    private record Link(String url, String address, String code) {}

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        Values.rejectIf(port < 0 || port > MAX_PORT, "--port takes a number up to " + MAX_PORT + ".");
        DashboardLogins logins = new DashboardLogins(handler(context), CurrentProcess::monotonicMillis);
        String address = "http://" + DashboardRoutes.LOOPBACK + ":" + listen(logins);
        String link = announce(context, address, logins.newCode());
        if (!json) {
            context.console()
                    .note("The link works once, within " + Durations.format(DashboardLogins.CODE_LIFETIME)
                            + ". Enter prints another, and Ctrl-C ends the dashboard.");
        }
        if (!json && !noOpen) {
            BrowserLauncher.open(context, link);
        }
        InputStream keys = context.withOwnKeyboard().caller().keyboard().input();
        Tty.failReadsInBackground();
        while (awaitEnter(keys)) {
            announce(context, address, logins.newCode());
        }
        new CountDownLatch(1).await();
        return 0;
    }

    /** False at the end of the input. */
    private static boolean awaitEnter(InputStream keys) throws InterruptedException {
        while (true) {
            try {
                int key = keys.read();
                if (key < 0 || key == '\n') {
                    return key >= 0;
                }
            } catch (IOException inBackground) {
                Thread.sleep(BACKGROUND_PAUSE);
            }
        }
    }

    private int listen(DashboardLogins logins) throws IOException {
        try {
            return new DashboardRoutes(logins).listenOnLoopback(port);
        } catch (IOException failure) {
            throw new IOException(
                    "cannot listen on port " + port + ": " + Errno.reason(failure) + ". Choose another with --port",
                    failure);
        }
    }

    /** The code is in the fragment, which a browser neither sends nor passes on. */
    private String announce(CommandEnvironment context, String address, String code) {
        Link link = new Link(address + "/#login=" + code, address, code);
        context.console().result(json ? Json.write(link) : link.url());
        context.console().flush();
        return link.url();
    }
}
