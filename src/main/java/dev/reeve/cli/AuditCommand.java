package dev.reeve.cli;

import dev.reeve.api.FleetRecords.AuditRecord;
import dev.reeve.api.request.LogRequest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "audit",
        description = "Show who changed a fleet, and who ran commands in it.",
        footer = "%nExample:%n  reeve audit --tail all --json")
final class AuditCommand extends FleetCommand {
    @Option(
            names = {"-n", "--tail"},
            paramLabel = "N|all",
            description = "Show the last N entries. Default: all, or 1000 on a terminal.")
    @Nullable
    String tail;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        TailOption last = TailOption.of(context, tail, false);
        List<AuditRecord> entries = new ArrayList<>();
        fleet.client(context).stream(new LogRequest.Audit(last.count()), entries::add);
        TextTable<AuditRecord> table = new TextTable<>(entries)
                .column("TIME", entry -> formatTime(context, entry.time()))
                .column("USER", AuditRecord::user)
                .column("ACTION", AuditRecord::action)
                .column("OUTCOME", AuditRecord::outcome)
                .column("SUBJECT", entry -> entry.subject().replaceAll("\\p{Cc}", " "));
        list(context, "entries", table);
        last.noteIfTruncated(context.console(), entries.size(), "entries");
        return 0;
    }
}
