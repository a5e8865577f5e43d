package dev.reeve.cli;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.DataItem;
import dev.reeve.api.VolumeCopyResult;
import dev.reeve.api.VolumeInfo;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.request.VolumeRequest;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.host.volume.BackupArchive;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "volume",
        description = "List, copy or remove the volumes that containers keep their data in.",
        customSynopsis = "reeve volume COMMAND",
        sortOptions = false,
        subcommands = {
            VolumeCommand.Listing.class, VolumeCommand.Create.class, VolumeCommand.Remove.class,
            VolumeCommand.Snapshot.class, VolumeCommand.Backup.class, VolumeCommand.Restore.class
        },
        footer = """

            Examples:
              reeve volume snapshot shop_data before-upgrade
              reeve volume restore shop_data --snapshot before-upgrade
              reeve volume backup shop_data data.tar.gz""")
final class VolumeCommand {
    private static final String LIVE = "Freeze no container. The copy is then not of one moment.";

    @Mixin
    CommonOptions common = new CommonOptions();

    @Command(name = "ls", aliases = "list", description = "List the volumes, their snapshots, and who uses them.")
    static final class Listing extends ReportingCommand {
        @Mixin
        FleetOptions fleet = new FleetOptions();

        @Override
        Needs needs() {
            return Needs.RUNNING_AGENT;
        }

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            return list(
                    context,
                    "volumes",
                    context.agent().handle(new VolumeRequest.ListVolumes()),
                    context.withNodeColumn(List.of("VOLUME", "CREATED", "USED BY", "SNAPSHOTS"), "NODE"),
                    volume -> context.withNodeColumn(
                            List.of(
                                    volume.name(),
                                    volume.created().equals(Instant.EPOCH) ? "-" : minute(context, volume.created()),
                                    some(volume.usedBy()),
                                    some(volume.snapshots())),
                            requireNonNullElse(volume.node(), "-")));
        }
    }

    @Command(name = "create", description = "Make a volume for manifests to declare as external.")
    static final class Create extends ReportingCommand {
        @Mixin
        FleetOptions.WithNode fleet = new FleetOptions.WithNode();

        @Parameters(index = "0", paramLabel = "VOLUME")
        String name = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            boolean created = context.agent().handle(new VolumeRequest.CreateVolume(name, fleet.node()));
            return report(
                    context,
                    Map.of("volume", name, "created", created),
                    name + (created ? ": created" : ": exists already"));
        }
    }

    @Command(name = "rm", aliases = "remove", description = "Remove volumes that nothing uses, with their snapshots.")
    static final class Remove extends ReportingCommand {
        @Mixin
        FleetOptions fleet = new FleetOptions();

        @Parameters(paramLabel = "VOLUME", arity = "1..*")
        List<String> names = new ArrayList<>();

        @Option(names = "--snapshot", order = 1, paramLabel = "NAME", description = "Remove only this snapshot.")
        @Nullable
        String snapshot;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            RequestHandler agent = context.agent();
            List<String> removed = new ArrayList<>();
            List<DataItem> deleted = new ArrayList<>();
            try {
                for (String name : names) {
                    List<VolumeInfo> known = agent.handle(new VolumeRequest.ListVolumes()).stream()
                            .filter(volume -> volume.name().equals(name))
                            .toList();
                    List<String> snapshots = snapshot != null
                            ? List.of(snapshot)
                            : known.stream()
                                    .flatMap(volume -> volume.snapshots().stream())
                                    .toList();
                    if (snapshot == null) {
                        agent.handle(new VolumeRequest.RemoveVolume(name));
                        known.forEach(volume -> deleted.addAll(DataItem.of(volume)));
                        say(context, name + ": removed");
                    } else {
                        agent.handle(new VolumeRequest.RemoveSnapshot(name, snapshot));
                        deleted.add(new DataItem(DataItem.Kind.SNAPSHOT, name + "/" + snapshot));
                    }
                    removed.add(name);
                    snapshots.forEach(each -> say(context, name + ": snapshot " + each + " removed"));
                }
            } finally {
                if (json && !removed.isEmpty()) { // also those before one that is refused
                    report(context, Map.of("removed", removed, "deleted", deleted), "");
                }
            }
            return 0;
        }

        private void say(CommandEnvironment context, String line) {
            if (!json) {
                context.console().result(line);
            }
        }
    }

    @Command(
            name = "snapshot",
            description = {
                "Keep a copy of a volume beside it.",
                "Its users are frozen briefly, so that the copy is of one moment."
            })
    static final class Snapshot extends ReportingCommand {
        @Mixin
        FleetOptions fleet = new FleetOptions();

        @Parameters(index = "0", paramLabel = "VOLUME")
        String volume = "";

        @Parameters(index = "1", arity = "0..1", paramLabel = "NAME", description = "The time if unsaid.")
        @Nullable
        String name;

        @Option(names = "--live", order = 2, description = LIVE)
        boolean live;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            VolumeCopyResult done =
                    warned(context, context.agent().handle(new VolumeRequest.Snapshot(volume, name, live)));
            return report(context, done, volume + ": snapshot " + done.snapshot() + frozen(done));
        }
    }

    @Command(
            name = "backup",
            description = {
                "Write a volume to a tar archive, with gzip if its name ends in gz.",
                "Its users are frozen briefly, so that the archive is of one moment."
            })
    static final class Backup extends ReportingCommand {
        @Mixin
        FleetOptions fleet = new FleetOptions();

        @Parameters(index = "0", paramLabel = "VOLUME")
        String volume = "";

        @Parameters(index = "1", arity = "0..1", paramLabel = "FILE", description = "Standard output if unsaid, or -.")
        String file = "-";

        @Option(names = "--snapshot", order = 1, paramLabel = "NAME", description = "Write this snapshot of it.")
        @Nullable
        String snapshot;

        @Option(names = "--live", order = 2, description = LIVE)
        boolean live;

        @Option(names = "--force", order = 3, description = "Replace FILE even if it is not a backup of this volume.")
        boolean force;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            VolumeRequest.Backup request = new VolumeRequest.Backup(volume, snapshot, live);
            if (file.equals("-")) {
                if (context.caller().terminal().out() || json) {
                    throw new InvalidValueException(
                            "Name a file, or send standard output to one and leave out --json.");
                }
                warned(context, context.agent().handle(request, CallContext.writing(context.console().stream())));
                return 0;
            }
            if (file.matches(".*\\.(t?(zst|xz|bz2?)|zip)")) {
                throw new InvalidValueException("A backup is a .tar or a .tar.gz. To pack it otherwise, pipe it.");
            }
            BackupFile target = new BackupFile(file, volume, path -> BackupArchive.isOf(volume, path), force);
            VolumeCopyResult done = target.write(context, plain -> {
                try (OutputStream tar = file.endsWith("gz") ? new GZIPOutputStream(plain, 64 << 10) : plain) {
                    return warned(context, context.agent().handle(request, CallContext.writing(tar)));
                }
            });
            return report(context, done, volume + ": written to " + file + frozen(done));
        }
    }

    @Command(
            name = "restore",
            description = {
                "Replace a volume's data by a backup or a snapshot, while nothing runs with it.",
                "What it held is kept as a snapshot."
            })
    static final class Restore extends ReportingCommand {
        @Mixin
        FleetOptions.WithNode fleet = new FleetOptions.WithNode();

        @Parameters(index = "0", paramLabel = "VOLUME")
        String volume = "";

        @Parameters(
                index = "1",
                arity = "0..1",
                paramLabel = "FILE",
                description = "A tar archive; - for standard input.")
        @Nullable
        String file;

        @Option(names = "--snapshot", order = 1, paramLabel = "NAME", description = "Take this snapshot of it.")
        @Nullable
        String snapshot;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            if (file != null && snapshot != null) {
                throw new InvalidValueException("Give a file or --snapshot, not both.");
            }
            VolumeRequest.Restore request = new VolumeRequest.Restore(volume, snapshot, fleet.node());
            VolumeCopyResult done;
            if (snapshot != null) {
                done = context.agent().handle(request);
            } else {
                Optional<Path> path = context.inputFile(requireNonNullElse(file, "-"));
                if (path.filter(Files::isDirectory).isPresent()) {
                    throw new InvalidValueException(
                            file + " is a directory. Pipe it in with `tar -cC " + file + " .`.");
                }
                try (InputStream archive = path.isPresent()
                        ? Files.newInputStream(path.get())
                        : context.caller().keyboard().input()) {
                    done = context.agent().handle(request, CallContext.reading(archive));
                }
            }
            return report(
                    context,
                    done,
                    volume + ": restored"
                            + (done.snapshot() == null
                                    ? ", as a new volume"
                                    : "; what it held is the snapshot " + done.snapshot()));
        }
    }

    private static String frozen(VolumeCopyResult done) {
        return done.frozenMs() == 0 ? "" : "; its users were frozen for " + done.frozenMs() + " ms";
    }

    private static VolumeCopyResult warned(CommandEnvironment context, VolumeCopyResult done) {
        if (!done.running().isEmpty()) {
            context.console()
                    .warn(Values.listAbbreviated(done.running()) + " could write to " + done.volume()
                            + " while it was read. A database may not start from this copy.");
        }
        return done;
    }
}
