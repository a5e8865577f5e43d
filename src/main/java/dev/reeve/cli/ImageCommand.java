package dev.reeve.cli;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.reeve.api.CommandContext;
import dev.reeve.api.ImageInfo;
import dev.reeve.api.ImageRemoval;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.ImageRequest;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.host.image.LocalImages;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.Platform;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "image",
        description = "Pull, load, list or remove the images that containers run from.",
        customSynopsis = "reeve image COMMAND",
        sortOptions = false,
        subcommands = {
            ImageCommand.Pull.class,
            ImageCommand.Load.class,
            ImageCommand.Listing.class,
            ImageCommand.Remove.class,
            ImageCommand.Prune.class
        },
        footer = """

            Examples:
              reeve image pull postgres:17
              reeve image load app.tar
              reeve image prune""")
final class ImageCommand {
    @Mixin
    CommonOptions common = new CommonOptions();

    @Command(name = "pull", description = "Get what a name means now from its registry. The next `up` runs that.")
    static final class Pull extends ReportingCommand {
        @Parameters(paramLabel = "IMAGE", arity = "1..*")
        List<String> names = new ArrayList<>();

        @Option(
                names = "--platform",
                order = 1,
                paramLabel = "PLATFORM",
                description = "Like linux/arm64; this machine's if unsaid.")
        @Nullable
        String platform;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            Platform wanted = platform == null ? LocalImages.hostPlatform() : Platform.parse(platform);
            List<ImageInfo> images = new ArrayList<>();
            StringJoiner words = new StringJoiner("\n");
            for (ImageReference reference :
                    names.stream().map(ImageReference::parse).toList()) {
                images.add(context.agent()
                        .handle(
                                new ImageRequest.PullImage(
                                        reference, wanted, context.caller().environment()),
                                new ProgressView(context)));
                words.add(reference + ": " + images.getLast().digest());
            }
            return report(context, Map.of("images", images), words.toString());
        }
    }

    @Command(
            name = "load",
            description =
                    "Take images from an OCI layout or a docker-archive: a directory, or a tar that may be compressed.")
    static final class Load extends ReportingCommand {
        @Parameters(paramLabel = "FILE", arity = "0..1", description = "Standard input if unsaid, or -.")
        String file = "-";

        @Option(
                names = {"-i", "--input"},
                hidden = true)
        @Nullable
        String input;

        @Option(
                names = {"-t", "--name", "--tag"},
                order = 1,
                paramLabel = "IMAGE",
                description = "Call its one image this.")
        @Nullable
        String name;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            CommandContext caller = context.caller();
            List<ImageInfo> images = context.agent()
                    .handle(
                            new ImageRequest.LoadImages(
                                    context.inputFile(requireNonNullElse(input, file))
                                            .orElse(null),
                                    name == null ? null : ImageReference.parse(name)),
                            CallContext.reading(caller.keyboard().input()).with(new ProgressView(context)));
            return report(
                    context,
                    Map.of("images", images),
                    images.stream()
                            .map(image -> String.join(", ", image.names()) + ": loaded")
                            .collect(joining("\n")));
        }
    }

    @Command(name = "ls", aliases = "list", description = "List the images, and who uses them.")
    static final class Listing extends ReportingCommand {
        @Override
        Needs needs() {
            return Needs.RUNNING_AGENT;
        }

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            return list(
                    context,
                    "images",
                    context.agent().handle(new ImageRequest.ListImages()),
                    List.of("IMAGE", "ID", "SIZE", "LAST USED", "USED BY"),
                    image -> List.of(
                            some(image.names().stream()
                                    .map(name -> name.replaceFirst("(@sha256:.{12}).*", "$1…"))
                                    .toList()),
                            image.id().replaceFirst("sha256:(.{12}).*", "$1"),
                            new ByteSize(image.sizeBytes()).formatRounded(),
                            minute(context, image.lastUsed()),
                            some(image.usedBy())));
        }
    }

    @Command(name = "rm", aliases = "remove", description = "Remove images that nothing uses, by name or id.")
    static final class Remove extends ReportingCommand {
        @Parameters(paramLabel = "IMAGE", arity = "1..*")
        List<String> names = new ArrayList<>();

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            List<String> removed = new ArrayList<>();
            long freed = 0;
            try {
                for (String name : names) {
                    ImageRemoval one = context.agent().handle(new ImageRequest.RemoveImage(name));
                    removed.addAll(one.removed());
                    freed += one.freedBytes();
                }
            } finally {
                if (!removed.isEmpty()) { // also those before one that is refused
                    ImageRemoval removal = new ImageRemoval(removed, freed);
                    report(context, removal, summary(removal));
                }
            }
            return 0;
        }
    }

    @Command(
            name = "prune",
            description = {
                "Remove the images that nothing uses, and the build cache. Volumes stay.",
                "Named images that were loaded or built stay too, since nothing can fetch them again."
            })
    static final class Prune extends ReportingCommand {
        @Option(
                names = {"-a", "--all"},
                order = 1,
                description = "Also remove those that were loaded or built.")
        boolean all;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            ImageRemoval removal = context.agent().handle(new ImageRequest.PruneImages(all));
            if (!removal.kept().isEmpty()) {
                context.console()
                        .note("Kept, since no registry has them: " + Values.listAbbreviated(removal.kept())
                                + ". Remove them with --all or `reeve image rm`.");
            }
            return report(context, removal, summary(removal));
        }
    }

    private static String summary(ImageRemoval removal) {
        return removal.removed().stream().map(name -> name + ": removed\n").collect(joining())
                + (removal.buildCache() ? "build cache: removed\n" : "")
                + new ByteSize(removal.freedBytes()).formatRounded()
                + " freed";
    }
}
