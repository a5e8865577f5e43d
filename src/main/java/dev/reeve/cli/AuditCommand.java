package dev.reeve.cli;

import dev.reeve.api.AgentApi;
import dev.reeve.api.FleetRecords;
import dev.reeve.logs.LogQuery;
import dev.reeve.wire.Ask;
import dev.reeve.wire.Party;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "audit",
        description = "Show who has changed what in a fleet, and who has run commands there.",
        footer = "%nExample:%n  reeve audit --tail all --json")
final class AuditCommand extends FleetVerb {
    @Option(
            names = {"-n", "--tail"},
            order = 1,
            paramLabel = "N|all",
            description = "The last N entries. The default is 1000.")
    String tail = Long.toString(LogQuery.DEFAULT_TAIL);

    @Override
    int run(Context context) throws IOException, InterruptedException {
        List<FleetRecords.AuditRecord> entries = new ArrayList<>();
        fleet.client(context)
                .call(
                        new Ask.Audit(LogQuery.parseTail(tail)),
                        Party.of(entries::add, FleetRecords.AuditRecord.class, AgentApi.Progress.NONE),
                        Boolean.class);
        return list(
                context,
                "entries",
                entries,
                List.of("TIME", "USER", "ACTION", "OUTCOME", "SUBJECT"),
                entry -> List.of(
                        minute(context, entry.time()),
                        entry.user(),
                        entry.action(),
                        entry.outcome(),
                        entry.subject().replaceAll("\\p{Cc}", " ")));
    }
}
