package dev.reeve.cli;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.Dependencies;
import dev.reeve.api.ProjectInfo;
import dev.reeve.manifest.Discovery;
import dev.reeve.manifest.Host;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.ProjectName;
import dev.reeve.manifest.Request;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Values;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Works out which running project a command means. That must succeed when its manifest is broken or gone, too. */
final class ProjectFinder {
    private final Context context;
    private final Request request;
    private final Host host;

    ProjectFinder(Context context, ProjectOptions options) {
        this.context = context;
        this.host = context.host();
        this.request = options.request(context.caller());
    }

    String require() throws InterruptedException {
        Optional<String> found = find();
        if (found.isEmpty()) {
            throw new InvalidValueException("There is no reeve.yaml or compose.yaml in " + request.directory()
                    + " or above. Name a manifest with --file, or a project with --project (see `reeve ls`).");
        }
        return found.get();
    }

    /** Empty when nothing names a project. */
    Optional<String> find() throws InterruptedException {
        Optional<String> named = named();
        return named.isPresent() ? named : here(context.agent().projects());
    }

    Optional<String> find(List<ProjectInfo> running) throws InterruptedException {
        Optional<String> named = named();
        return named.isPresent() ? named : here(running);
    }

    private Optional<String> named() {
        String given =
                requireNonNullElse(request.project(), request.environment().getOrDefault(ProjectName.VARIABLE, ""));
        return given.isEmpty() && request.project() == null ? Optional.empty() : Optional.of(ProjectName.check(given));
    }

    private Optional<String> here(List<ProjectInfo> running) throws InterruptedException {
        List<Path> files = Discovery.files(request, host);
        if (files.isEmpty()) {
            return only(
                    running,
                    manifest -> manifest.getParent() != null
                            && request.directory().startsWith(manifest.getParent())
                            && !host.exists(manifest));
        }
        try {
            return Optional.of(checked(context.manifests().name(request), files.getFirst(), running));
        } catch (InvalidManifestException unreadable) {
            return Optional.of(only(running, files.getFirst()::equals).orElseThrow(() -> unreadable));
        }
    }

    private String checked(String name, Path manifest, List<ProjectInfo> running) throws InterruptedException {
        Optional<Path> owner = running.stream()
                .filter(project ->
                        project.name().equals(name) && !project.manifest().isEmpty())
                .map(project -> Path.of(project.manifest()))
                .findFirst();
        if (owner.isPresent() && !owner.get().equals(manifest) && isOthers(name, owner.get())) {
            throw ProjectInfo.ownedElsewhere(name, owner.get().toString());
        }
        List<String> siblings = namesOf(running, manifest::equals);
        if (owner.isEmpty() && !siblings.isEmpty()) {
            context.console()
                    .warn("This manifest names the project " + name + ", but runs as " + Values.some(siblings)
                            + ". Choose with --project.");
        }
        return name;
    }

    /** A fleet's manifests lie on many machines, so there a shared service tells, and this machine's disk does not. */
    private boolean isOthers(String name, Path owner) throws InterruptedException {
        if (!context.isFleet()) {
            return host.exists(owner);
        }
        List<String> deployed = context.agent().dependencies(name).stream()
                .map(Dependencies::name)
                .toList();
        return context.manifests()
                .outline(request)
                .filter(outline -> outline.sharesService(deployed))
                .isEmpty();
    }

    private static Optional<String> only(List<ProjectInfo> running, Predicate<Path> manifest) {
        List<String> names = namesOf(running, manifest);
        return names.size() == 1 ? Optional.of(names.getFirst()) : Optional.empty();
    }

    static List<String> namesOf(List<ProjectInfo> running, Predicate<Path> manifest) {
        return running.stream()
                .filter(project -> manifest.test(Path.of(project.manifest())))
                .map(ProjectInfo::name)
                .toList();
    }
}
