package dev.reeve.manifest.importing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.Dialect;
import dev.reeve.manifest.ForwardingHost;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.ManifestHost;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.loading.Manifest;
import dev.reeve.manifest.text.Problem;
import dev.reeve.manifest.text.SourceFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The result of importing another manager's file. {@code problems} is what {@code reeve check} reports for it here. */
public record ImportResult(
        ImportFormat format,
        String manifest,
        List<String> services,
        List<ImportWarning> notes,
        List<Problem> problems) {
    static final String ENVIRONMENT =
            "A service does not inherit your whole environment: only PATH, HOME, USER, LOGNAME,"
                    + " LANG, TZ and what its command names. List any other variable under 'environment'.";

    /** Finds the only importable file in the caller's directory, or throws {@link InvalidValueException}. */
    public static Path find(ImportContext context, @Nullable ImportFormat wanted) {
        List<Path> found = (wanted == null ? Stream.of(ImportFormat.values()) : Stream.of(wanted))
                .flatMap(format -> format.defaultNames().stream()
                        .map(context.directory()::resolve)
                        .filter(context.host()::exists)
                        .filter(file ->
                                !file.getFileName().toString().startsWith("compose.") || hasProcesses(context, file))
                        .limit(1))
                .toList();
        if (found.isEmpty()) {
            String names = wanted == null
                    ? "Procfile, supervisord.conf or process-compose.yaml"
                    : wanted.defaultNames().getFirst();
            throw new InvalidValueException(
                    "There is no " + names + " in " + context.directory() + ". Name the file: reeve import FILE.");
        }
        if (found.size() > 1) {
            throw new InvalidValueException("There are several files to import: "
                    + Values.listAbbreviated(found.stream().map(context::nameOf).toList()) + ". Name one.");
        }
        return found.getFirst();
    }

    private static boolean hasProcesses(ImportContext context, Path file) {
        return new ManifestDraft(context, context.directory())
                .read(file, null)
                .flatMap(source -> ImportFormat.of(file, source.text()))
                .isPresent();
    }

    /** Converts a file to a manifest that will be saved as {@code target}. Throws {@link InvalidManifestException}. */
    public static ImportResult of(ImportContext context, Path file, @Nullable ImportFormat given, Path target) {
        ManifestDraft draft = new ManifestDraft(context, requireNonNullElse(target.getParent(), target));
        SourceFile source = draft.read(file, null).orElseThrow(() -> new InvalidManifestException(draft.problems()));
        ImportFormat format = Optional.ofNullable(given)
                .or(() -> ImportFormat.of(file, source.text()))
                .orElseThrow(() -> new InvalidValueException(
                        source.text().matches("(?s)(.*\n)?services:.*")
                                ? source.name() + " is a Compose file, which Reeve runs as it is: reeve up -f "
                                        + source.name()
                                : "Cannot detect the format of " + source.name()
                                        + ". Name it with --from procfile, supervisord or process-compose."));
        switch (format) {
            case PROCFILE -> new Procfile(draft, requireNonNull(file.getParent())).read(source);
            case SUPERVISORD -> new Supervisord(draft, file).read(source);
            case PROCESS_COMPOSE -> new ProcessCompose(draft, file).read(source);
        }
        if (draft.services().isEmpty() && !draft.problems().hasErrors()) {
            String advice = switch (format) {
                case PROCFILE -> "A Procfile has lines like 'web: COMMAND'.";
                case SUPERVISORD -> "Neither it nor a file that it includes has a [program:NAME] section.";
                case PROCESS_COMPOSE -> "There is no command under 'processes:'.";
            };
            draft.problems().error(source.name() + " has nothing that Reeve can run. " + advice);
        }
        if (draft.problems().hasErrors()) {
            throw new InvalidManifestException(draft.problems());
        }
        if (Dialect.of(target) == Dialect.COMPOSE) {
            draft.services().forEach(ServiceDraft::setDefaultsExplicitly);
        }
        String manifest = DraftPrinter.of(draft, String.valueOf(file.getFileName()));
        List<String> services =
                draft.services().stream().map(ServiceDraft::name).toList();
        return new ImportResult(format, manifest, services, draft.warnings(), check(draft, target, manifest));
    }

    public boolean isValid() {
        return problems.stream().noneMatch(problem -> problem.severity() == Problem.Severity.ERROR);
    }

    private static List<Problem> check(ManifestDraft draft, Path target, String manifest) {
        ImportContext context = draft.context();
        ManifestOptions request = new ManifestOptions(
                context.directory(), draft.environment(), List.of(target.toString()), List.of(), null, List.of("*"));
        try {
            return new Manifest(request, new HostWithManifest(context.host(), target, manifest))
                    .project(List.of())
                    .warnings();
        } catch (InvalidManifestException invalid) {
            return invalid.problems();
        }
    }

    /** A view of the host in which the manifest has already been written. */
    private record HostWithManifest(ManifestHost host, Path target, String manifest) implements ForwardingHost {
        @Override
        public byte[] read(Path file, int limit) throws IOException {
            return file.equals(target) ? manifest.getBytes(UTF_8) : host.read(file, limit);
        }

        @Override
        public boolean exists(Path file) {
            return file.equals(target) || host.exists(file);
        }

        @Override
        public List<Path> catalogFiles() {
            return List.of();
        }

        @Override
        public Path canonical(Path file) {
            return file;
        }
    }
}
