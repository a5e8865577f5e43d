package dev.reeve.cli;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.RouteInfo;
import dev.reeve.api.RouteState;
import dev.reeve.api.TextStyle;
import dev.reeve.api.request.RouteRequest;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "route",
        description = "List the routes that send devices through services, or switch one off or on.",
        subcommands = {RouteCommand.Listing.class, RouteCommand.Pause.class, RouteCommand.Resume.class},
        footer = """

                Examples:
                  reeve route ls
                  reeve route pause laptop     Off until its schedule next switches it on""")
final class RouteCommand extends ParentCommand {
    private static String nextChange(CommandEnvironment context, RouteInfo route) {
        return route.nextChange() == null
                ? "-"
                : (route.on() ? "off at " : "on at ") + ReportingCommand.formatTime(context, route.nextChange());
    }

    @Command(name = "ls", aliases = "list", description = "List this machine's routes, with their state and traffic.")
    @Requires(Requirement.RUNNING_AGENT)
    static final class Listing extends ReportingCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            TextTable<RouteInfo> table = new TextTable<>(context.send(new RouteRequest.ListRoutes()))
                    .column("ROUTE", route -> route.project() + "/" + route.name())
                    .column("VIA", RouteInfo::via)
                    .column("DEVICES", Listing::devices)
                    .column("STATE", route -> new TextTable.Cell(route.state(), colour(route.state())))
                    .column("NEXT CHANGE", route -> nextChange(context, route))
                    .column("SENT", route -> formatSize(route.sentBytes()))
                    .column("RECEIVED", route -> formatSize(route.receivedBytes()))
                    .column("REASON", route -> requireNonNullElse(route.reason(), ""));
            return list(context, "routes", table);
        }

        private static String devices(RouteInfo route) {
            RouteInfo.Vlan vlan = route.gateway().vlan();
            String first = route.devices().getFirst();
            return (first.equals("vlan") && vlan != null ? "VLAN " + vlan.id() + " (" + vlan.subnet() + ")" : first)
                    + (route.devices().size() > 1 ? " +" + (route.devices().size() - 1) : "");
        }

        private static String colour(RouteState state) {
            return switch (state) {
                case ROUTED -> TextStyle.GREEN;
                case DIRECT -> TextStyle.YELLOW;
                case BLOCKED -> TextStyle.RED;
            };
        }
    }

    @Requires(Requirement.CURRENT_AGENT)
    abstract static class SwitchCommand extends ReportingCommand {
        @Parameters(index = "0", paramLabel = "ROUTE", description = "Its name, or PROJECT/NAME.")
        String name = "";

        int switchTo(CommandEnvironment context, boolean on) throws IOException, InterruptedException {
            int slash = name.indexOf('/');
            RouteInfo route = context.send(new RouteRequest.SwitchRoute(
                    slash < 0 ? null : name.substring(0, slash), name.substring(slash + 1), on));
            String next = route.nextChange() == null ? "" : "; " + nextChange(context, route);
            return report(context, route, route.name() + ": " + route.describe() + next);
        }
    }

    @Command(
            name = "pause",
            description =
                    "Switch a route off until its schedule's next change. Its devices are blocked, unless when_off says otherwise.")
    static final class Pause extends SwitchCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            return switchTo(context, false);
        }
    }

    @Command(name = "resume", description = "Switch a route on until its schedule's next change.")
    static final class Resume extends SwitchCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            return switchTo(context, true);
        }
    }
}
