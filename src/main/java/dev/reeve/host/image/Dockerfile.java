package dev.reeve.host.image;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.manifest.text.Template;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A parsed Dockerfile: the instructions that a build executes, and the images that they refer to. */
final class Dockerfile {
    private static final int MAX_BYTES = 1 << 20;

    /** An image or context in {@code FROM}, {@code COPY --from} or {@code RUN --mount}, as written and expanded. */
    record Use(String written, String name, Platform platform, int line) {
        Optional<ImageReference> reference() {
            try {
                return Optional.of(ImageReference.parse(name));
            } catch (InvalidValueException noImage) {
                return Optional.empty();
            }
        }
    }

    private record Stage(String name, List<DockerfileInstruction> instructions) {}

    private final String text;
    private final ImageSource.Build build;
    private final Platform platform;
    private final Map<String, String> variables = new HashMap<>();
    private final List<Stage> stages = new ArrayList<>();
    private final List<DockerfileInstruction> reached = new ArrayList<>();
    private final List<Use> uses = new ArrayList<>();

    Dockerfile(String text, ImageSource.Build build, Platform platform) {
        this.text = text.replaceFirst("^\uFEFF", "");
        this.build = build;
        this.platform = platform;
        define("BUILD", LocalImages.hostPlatform());
        define("TARGET", platform);
        for (DockerfileInstruction instruction : DockerfileInstruction.parse(this.text)) {
            List<String> words = instruction.arguments();
            if (instruction.keyword().equals("FROM")) {
                stages.add(new Stage(words.size() == 3 ? Values.normalize(words.get(2)) : "", new ArrayList<>()));
            }
            if (!stages.isEmpty()) {
                stages.getLast().instructions().add(instruction);
            } else if (instruction.keyword().equals("ARG")) {
                words.forEach(this::declare);
            }
        }
        collectUses();
    }

    /** Returns empty for a remote Dockerfile, and for an unreadable one, which Buildah then reports. */
    static Optional<Dockerfile> of(ImageSource source) {
        ImageSource.Build build = requireNonNull(source.build());
        return Optional.ofNullable(build.inline())
                .or(() -> build.context().startsWith("/") ? read(build) : Optional.empty())
                .map(text -> new Dockerfile(text, build, LocalImages.platformOf(source)));
    }

    private static Optional<String> read(ImageSource.Build build) {
        try {
            Path file = MountGuard.check(Path.of(build.context()).resolve(build.dockerfile()));
            return Files.isRegularFile(file) && Files.size(file) <= MAX_BYTES
                    ? Optional.of(new String(Files.readAllBytes(file), UTF_8))
                    : Optional.empty();
        } catch (IOException | InvalidPathException unreadable) {
            return Optional.empty();
        }
    }

    private void define(String prefix, Platform of) {
        variables.put(prefix + "PLATFORM", of.toString());
        variables.put(prefix + "OS", "linux");
        variables.put(prefix + "ARCH", of.architecture());
        variables.put(prefix + "VARIANT", of.variant());
    }

    private void declare(String word) {
        String[] parts = word.split("=", 2);
        Optional.ofNullable(build.args().get(parts[0]))
                .or(() -> parts.length == 2 ? Optional.of(expand(parts[1])) : Optional.empty())
                .ifPresent(value -> variables.put(parts[0], value));
    }

    /** Expands variables. A word is left unchanged if it uses an operator that Compose does not have. */
    private String expand(String word) {
        try {
            return Template.expand(
                    DockerfileInstruction.unquoted(word), name -> Optional.ofNullable(variables.get(name)), _ -> {});
        } catch (InvalidValueException otherOperator) {
            return word;
        }
    }

    /** Walks from the target back through the stages that it needs. A stage can refer only to earlier stages. */
    private void collectUses() {
        boolean[] needed = new boolean[stages.size()];
        int target = build.target() == null ? stages.size() - 1 : stageNamed(build.target(), stages.size());
        for (int index = target; index >= 0; index--) {
            if (index != target && !needed[index]) {
                continue;
            }
            for (DockerfileInstruction instruction : stages.get(index).instructions()) {
                reached.add(instruction);
                for (String written : sourcesOf(instruction).toList()) {
                    String name = expand(written);
                    int stage = build.contexts().containsKey(name) ? -1 : stageNamed(name, index);
                    if (stage >= 0) {
                        needed[stage] = true;
                    } else if (!name.equals("scratch")) {
                        uses.add(new Use(written, name, platformOf(instruction), instruction.line()));
                    }
                }
            }
        }
        reached.sort(Comparator.comparingInt(DockerfileInstruction::line));
        uses.sort(Comparator.comparingInt(Use::line));
    }

    private static Stream<String> sourcesOf(DockerfileInstruction instruction) {
        return switch (instruction.keyword()) {
            case "FROM" -> instruction.arguments().stream().limit(1);
            case "COPY" -> instruction.flag("from").stream();
            case "RUN" -> instruction.mountOption("from");
            default -> Stream.empty();
        };
    }

    /** Returns the index of the last stage with this name before {@code end}, or -1. */
    private int stageNamed(String name, int end) {
        String folded = Values.normalize(name);
        int index = end - 1;
        while (index >= 0 && !(folded.equals(stages.get(index).name()) || folded.equals(Integer.toString(index)))) {
            index--;
        }
        return index;
    }

    private Platform platformOf(DockerfileInstruction instruction) {
        try {
            Optional<String> named = instruction.flag("platform").map(this::expand);
            return named.map(Platform::parse).orElse(platform);
        } catch (InvalidValueException unknown) {
            return platform;
        }
    }

    List<DockerfileInstruction> instructions() {
        return reached;
    }

    List<Use> uses() {
        return uses;
    }

    /** Returns true if a stage has the same name as the image, as in {@code FROM node AS node}. */
    boolean isAlsoAStage(Use use) {
        return stages.stream().anyMatch(stage -> stage.name().equals(Values.normalize(use.name())));
    }

    /** Returns the text with {@code :latest} after these images, to distinguish them from stages of the same name. */
    String withTags(Collection<Use> untagged) {
        List<String> lines = new ArrayList<>(text.lines().toList());
        for (Use use : untagged) {
            Pattern word = Pattern.compile("(?<=^|[\\s=])" + Pattern.quote(use.written()) + "(?=[\\s,]|$)");
            for (int i = use.line() - 1; i < lines.size(); i++) {
                if (word.matcher(lines.get(i)).find()) {
                    lines.set(i, word.matcher(lines.get(i)).replaceFirst("$0:latest"));
                    break;
                }
            }
        }
        return String.join("\n", lines) + "\n";
    }
}
