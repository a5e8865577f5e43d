package dev.reeve.cli;

import dev.reeve.base.linux.HostCommand;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Opens a secret link in the caller's browser, if they seem to have one. */
final class BrowserLauncher {
    private BrowserLauncher() {}

    /** Passes the link in a private file that redirects to it, because any user can read a program's arguments. */
    static void open(CommandEnvironment context, String link) throws IOException {
        Map<String, String> environment = context.variables();
        boolean hasDesktop = environment.containsKey("DISPLAY") || environment.containsKey("WAYLAND_DISPLAY");
        String program = environment.getOrDefault("BROWSER", hasDesktop ? "xdg-open" : "")
                .split(":", -1)[0];
        if (program.isEmpty()) {
            return;
        }
        Path page = Files.createTempFile("reeve-ui-", ".html");
        page.toFile().deleteOnExit();
        Files.writeString(page, "<!doctype html><meta http-equiv=\"refresh\" content=\"0;url=" + link + "\">\n");
        // A session of its own, so that the Ctrl-C that ends the dashboard does not end the browser.
        String script = "command -v \"$0\" && setsid -f \"$0\" \"$1\" </dev/null >/dev/null 2>&1";
        List<String> command = List.of("sh", "-c", script, program, page.toUri().toString());
        try {
            new HostCommand(command, environment, context.caller().directory()).text();
        } catch (IOException absent) {
            context.console().warn("Cannot run " + Values.quote(program) + ". Open the link yourself.");
        } catch (InterruptedException ended) {
            Thread.currentThread().interrupt();
        }
    }
}
