package dev.reeve.cli;

import static java.time.Instant.EPOCH;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.DataItem;
import dev.reeve.api.VolumeCopyResult;
import dev.reeve.api.VolumeInfo;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.VolumeRequest;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.host.volume.BackupArchive;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "volume",
        description = "List, copy or remove the volumes that containers keep their data in.",
        subcommands = {
            VolumeCommand.Listing.class, VolumeCommand.Create.class, VolumeCommand.Remove.class,
            VolumeCommand.Snapshot.class, VolumeCommand.Backup.class, VolumeCommand.Restore.class
        },
        footer = """

            Examples:
              reeve volume snapshot shop_data before-upgrade
              reeve volume restore shop_data --snapshot before-upgrade
              reeve volume backup shop_data data.tar.gz""")
final class VolumeCommand extends ParentCommand {
    private static final String LIVE = "Do not freeze containers. The copy may then be inconsistent.";

    @Command(name = "ls", aliases = "list", description = "List the volumes, their snapshots, and who uses them.")
    @Requires(Requirement.RUNNING_AGENT)
    static final class Listing extends AgentOrFleetCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            TextTable<VolumeInfo> table = new TextTable<>(context.send(new VolumeRequest.ListVolumes()))
                    .column("VOLUME", VolumeInfo::name)
                    .columnIf(context.isFleet(), "NODE", VolumeInfo::node)
                    .column(
                            "CREATED",
                            each -> each.created().equals(EPOCH) ? null : formatTime(context, each.created()))
                    .column("USED BY", each -> formatNames(each.usedBy()))
                    .column("SNAPSHOTS", each -> formatNames(each.snapshots()));
            return list(context, "volumes", table);
        }
    }

    @Command(name = "create", description = "Create a volume that manifests can declare as external.")
    @Requires(Requirement.CURRENT_AGENT)
    static final class Create extends ReportingCommand {
        @Mixin
        FleetOptions.WithNode fleet = new FleetOptions.WithNode();

        @Parameters(index = "0", paramLabel = "VOLUME")
        String name = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            boolean created = context.send(new VolumeRequest.CreateVolume(name, fleet.node));
            String text = name + (created ? ": created" : ": already exists");
            return report(context, Map.of("volume", name, "created", created), text);
        }
    }

    @Command(name = "rm", aliases = "remove", description = "Remove volumes that nothing uses, with their snapshots.")
    static final class Remove extends AgentOrFleetCommand {
        @Parameters(paramLabel = "VOLUME", arity = "1..*")
        List<String> names = new ArrayList<>();

        @Option(names = "--snapshot", paramLabel = "NAME", description = "Remove only this snapshot.")
        @Nullable
        String snapshot;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            List<String> removed = new ArrayList<>();
            List<DataItem> deleted = new ArrayList<>();
            StringJoiner text = new StringJoiner("\n");
            try {
                for (String name : names) {
                    if (snapshot == null) {
                        List<VolumeInfo> known = context.send(new VolumeRequest.ListVolumes()).stream()
                                .filter(volume -> volume.name().equals(name))
                                .toList();
                        context.send(new VolumeRequest.RemoveVolume(name));
                        text.add(name + ": removed");
                        for (VolumeInfo volume : known) {
                            deleted.addAll(DataItem.of(volume));
                            volume.snapshots().forEach(each -> text.add(name + ": snapshot " + each + " removed"));
                        }
                    } else {
                        context.send(new VolumeRequest.RemoveSnapshot(name, snapshot));
                        deleted.add(new DataItem(DataItem.Kind.SNAPSHOT, name + "/" + snapshot));
                        text.add(name + ": snapshot " + snapshot + " removed");
                    }
                    removed.add(name);
                }
            } finally {
                if (!removed.isEmpty()) { // report the earlier removals even if one is refused
                    report(context, Map.of("removed", removed, "deleted", deleted), text.toString());
                }
            }
            return 0;
        }
    }

    @Command(
            name = "snapshot",
            description = {
                "Take a snapshot of a volume.",
                "Containers that use it are frozen briefly, so that the copy is consistent."
            })
    static final class Snapshot extends AgentOrFleetCommand {
        @Parameters(index = "0", paramLabel = "VOLUME")
        String volume = "";

        @Parameters(index = "1", arity = "0..1", paramLabel = "NAME", description = "Default: the current time.")
        @Nullable
        String name;

        @Option(names = "--live", description = LIVE)
        boolean live;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            VolumeCopyResult done = context.send(new VolumeRequest.Snapshot(volume, name, live));
            warnIfInconsistent(context, done);
            return report(context, done, volume + ": snapshot " + done.snapshot() + frozen(done));
        }
    }

    @Command(
            name = "backup",
            description = {
                "Write a volume to a tar archive, with gzip if its name ends in gz.",
                "Containers that use it are frozen briefly, so that the archive is consistent."
            })
    static final class Backup extends AgentOrFleetCommand {
        @Parameters(index = "0", paramLabel = "VOLUME")
        String volume = "";

        @Parameters(index = "1", arity = "0..1", paramLabel = "FILE", description = "Default: -, which is stdout.")
        String file = "-";

        @Option(names = "--snapshot", paramLabel = "NAME", description = "Back up this snapshot instead.")
        @Nullable
        String snapshot;

        @Option(names = "--live", description = LIVE)
        boolean live;

        @Option(names = "--force", description = "Replace FILE even if it is not a backup of this volume.")
        boolean force;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            VolumeRequest.Backup request = new VolumeRequest.Backup(volume, snapshot, live);
            if (file.equals("-")) {
                boolean piped = !context.caller().terminal().out();
                Values.rejectIf(!piped || json, "Name a file, or send standard output to one and leave out --json.");
                CallContext call = CallContext.writing(context.console().stream());
                warnIfInconsistent(context, context.agent().handle(request, call));
                return 0;
            }
            if (file.matches(".*\\.(t?(zst|xz|bz2?)|zip)")) {
                throw new InvalidValueException("A backup is a .tar or a .tar.gz. For other compression, use a pipe.");
            }
            BackupFile target = new BackupFile(file, volume, path -> BackupArchive.isOf(volume, path), force);
            VolumeCopyResult done = target.write(context, plain -> {
                try (OutputStream tar = file.endsWith("gz") ? new GZIPOutputStream(plain, 64 << 10) : plain) {
                    return warnIfInconsistent(context, context.agent().handle(request, CallContext.writing(tar)));
                }
            });
            return report(context, done, volume + ": written to " + file + frozen(done));
        }
    }

    @Command(
            name = "restore",
            description = {
                "Replace a volume's data with a backup or a snapshot. The volume must not be in use.",
                "The previous data is kept as a snapshot."
            })
    @Requires(Requirement.CURRENT_AGENT)
    static final class Restore extends ReportingCommand {
        @Mixin
        FleetOptions.WithNode fleet = new FleetOptions.WithNode();

        @Parameters(index = "0", paramLabel = "VOLUME")
        String volume = "";

        @Parameters(index = "1", arity = "0..1", paramLabel = "FILE", description = "A tar archive, or - for stdin.")
        @Nullable
        String file;

        @Option(names = "--snapshot", paramLabel = "NAME", description = "Restore this snapshot.")
        @Nullable
        String snapshot;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            Values.rejectIf(file != null && snapshot != null, "Give a file or --snapshot, not both.");
            VolumeRequest.Restore request = new VolumeRequest.Restore(volume, snapshot, fleet.node);
            VolumeCopyResult done;
            if (snapshot != null) {
                done = context.send(request);
            } else {
                Optional<Path> path = context.inputFile(requireNonNullElse(file, "-"));
                boolean isDirectory = path.filter(Files::isDirectory).isPresent();
                Values.rejectIf(isDirectory, file + " is a directory. Pipe it in with `tar -cC " + file + " .`.");
                try (InputStream archive = path.isPresent()
                        ? Files.newInputStream(path.get())
                        : context.caller().keyboard().input()) {
                    done = context.agent().handle(request, CallContext.reading(archive));
                }
            }
            String detail = done.snapshot() == null
                    ? ", as a new volume"
                    : "; its previous data is in the snapshot " + done.snapshot();
            return report(context, done, volume + ": restored" + detail);
        }
    }

    private static String frozen(VolumeCopyResult done) {
        return done.frozenMs() == 0 ? "" : "; its users were frozen for " + done.frozenMs() + " ms";
    }

    private static VolumeCopyResult warnIfInconsistent(CommandEnvironment context, VolumeCopyResult done) {
        if (!done.running().isEmpty()) {
            context.console()
                    .warn(Values.listAbbreviated(done.running()) + " could write to " + done.volume()
                            + " while it was read. A database may not start from this copy.");
        }
        return done;
    }
}
