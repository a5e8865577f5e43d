package dev.reeve.host.image;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.download.DownloadEnvironment;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.download.TrustedCertificates;
import dev.reeve.base.error.Objection;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.LineOutputStream;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.base.value.ProxySettings;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.Crun;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.ToolFinder;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.settings.ImageSettings;
import dev.reeve.manifest.spec.ImageSource;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Builds an image with Buildah, which gets a separate store in Reeve's cache. The environment is the caller's. */
record Buildah(
        UserNamespace userNamespace, ImageSettings settings, ProxySettings proxy, Map<String, String> environment) {
    /** Merges stderr into stdout, so that a step's output follows the line that announces the step. */
    private static final List<String> MERGE_STREAMS = List.of("/bin/sh", "-c", "exec \"$@\" 2>&1", "sh");

    static Path directory(UserNamespace userNamespace) {
        return userNamespace.capabilities().home().cache().resolve("buildah");
    }

    /** Returns a docker-archive in {@code scratch}. Only Docker's format preserves a health check. */
    Path build(ImageSource source, boolean pull, BaseImages bases, Path scratch, DownloadListener listener)
            throws IOException, InterruptedException {
        ImageSource.Build build = requireNonNull(source.build());
        ToolFinder tools = userNamespace.tools();
        if (tools.find("buildah").isEmpty()) {
            String why = tools.objectionTo("buildah").map(Objection::toString).orElse("");
            throw new IOException(
                    "'build' needs Buildah, and " + why + ", or build the image elsewhere and use `reeve image load`");
        }
        boolean isLocal = build.context().startsWith("/");
        if (isLocal && !Files.isDirectory(MountGuard.check(Path.of(build.context())))) {
            throw new IOException("its context " + build.context() + " is not a directory");
        }
        Optional<Dockerfile> dockerfile = Dockerfile.of(source);
        List<DockerfileInstruction> instructions =
                dockerfile.map(Dockerfile::instructions).orElse(List.of());
        BuildahVersion version = BuildahVersion.of(userNamespace);
        Optional<String> objection = version.objectionTo(instructions)
                .or(() -> build.contexts().isEmpty()
                        ? Optional.empty()
                        : version.objectionToNamedContexts("additional_contexts"));
        if (objection.isPresent()) {
            throw new IOException(objection.get());
        }
        BaseImages.BuildInputs inputs = bases.prepare(source, dockerfile);
        Optional<String> withoutBases = version.objectionToNamedContexts("starting from an image that Reeve has");
        Path id = scratch.resolve("id");
        List<String> arguments = new ArrayList<>(
                List.of("build", "--layers", "--format=docker", "--iidfile=" + id, "--tag=" + source.reference()));
        arguments.add("--file=" + file(build, inputs, scratch));
        if (withoutBases.isEmpty()) {
            inputs.contexts().forEach((name, context) -> arguments.add("--build-context=" + name + "=" + context));
        }
        Optional.ofNullable(build.target()).ifPresent(target -> arguments.add("--target=" + target));
        Optional.ofNullable(source.platform()).ifPresent(platform -> arguments.add("--platform=" + platform));
        build.args().forEach((name, value) -> arguments.add("--build-arg=" + name + "=" + value));
        // Steps run in the agent's cgroup and network, so a build leaves no rule, link or cgroup behind.
        Optional<String> crun = tools.find("crun");
        if (crun.isPresent()) {
            arguments.add("--runtime="
                    + new BuildahDefaults(userNamespace, environment, scratch).runtime(crun.get(), version));
            arguments.add("--runtime-flag=cgroup-manager=disabled");
        }
        if (version.raisesLimits()) {
            arguments.addAll(BuildahDefaults.limits());
        }
        arguments.add("--network=host");
        arguments.addAll(build.options());
        if (pull) {
            arguments.add(ImageSource.Build.PULL_ALWAYS);
        }
        arguments.addAll(List.of("--", build.context()));
        try {
            run(arguments, scratch, listener);
        } catch (IOException failure) {
            Optional<String> advice = BuildahVersion.unsupportedIn(instructions)
                    .or(() -> withoutBases.filter(_ -> !inputs.contexts().isEmpty()))
                    .or(() -> dockerfile.isEmpty() && !isLocal
                            ? version.missingFeatures().map(Objection::toString)
                            : Optional.empty());
            throw advice.map(text -> new IOException(failure.getMessage() + ". " + text, failure))
                    .orElse(failure);
        }
        String imageId = Blob.hex(Files.readString(id).strip());
        // The path is relative because Buildah ends the file name at the first colon.
        run(List.of("push", "--quiet", imageId, "docker-archive:image.tar"), scratch, listener);
        return scratch.resolve("image.tar");
    }

    private static String file(ImageSource.Build build, BaseImages.BuildInputs inputs, Path scratch)
            throws IOException {
        String original = build.context().startsWith("/")
                ? Path.of(build.context()).resolve(build.dockerfile()).toString()
                : build.dockerfile();
        String text = inputs.dockerfile() != null ? inputs.dockerfile() : build.inline();
        if (text == null) {
            return original;
        }
        if (build.inline() == null) {
            for (String suffix : List.of(".dockerignore", ".containerignore")) {
                Files.createSymbolicLink(scratch.resolve("Dockerfile" + suffix), Path.of(original + suffix));
            }
        }
        return Files.writeString(scratch.resolve("Dockerfile"), text).toString();
    }

    private void run(List<String> arguments, Path scratch, DownloadListener listener)
            throws IOException, InterruptedException {
        Directories.createPrivate(directory(userNamespace));
        List<String> all = new ArrayList<>(List.of(
                "--root=" + directory(userNamespace).resolve("storage"),
                "--runroot=" + directory(userNamespace).resolve("run"),
                "--registries-conf=" + Files.writeString(scratch.resolve("registries.conf"), registries())));
        BuildahDefaults defaults = new BuildahDefaults(userNamespace, environment, scratch);
        all.add(arguments.getFirst());
        all.addAll(defaults.policy());
        all.addAll(arguments.subList(1, arguments.size()));
        DownloadEnvironment downloads = DownloadEnvironment.ofAgent(proxy).forCaller(environment);
        List<String> command = userNamespace.tools().command("buildah", all);
        ShimRequest request = Crun.hideHybridCgroups(
                        userNamespace.asRoot(new ShimRequest()).inNew(ShimRequest.Namespace.MOUNT))
                .running(Stream.concat(MERGE_STREAMS.stream(), command.stream()).toList(), scratch.toString())
                .withEnvironment(environment)
                .withEnvironment(downloads.proxyVariables())
                .withEnvironment(certificateVariables(downloads, scratch))
                .withEnvironment(defaults.variables());
        BuildLog log = new BuildLog(listener::note);
        LineOutputStream lines = new LineOutputStream(line -> log.accept(downloads.redact(line)));
        int code = new HostTool(userNamespace.capabilities(), command.getFirst(), request)
                .run(InputStream.nullInputStream(), lines, lines);
        if (code != 0) {
            throw new IOException(log.cause(code));
        }
    }

    /**
     * Returns variables that add certificate authorities to the host's, for all registries. {@code --cert-dir} would
     * stop Buildah from reading {@code certs.d}, and {@code SSL_CERT_FILE} would hide the host's bundle.
     */
    private Map<String, String> certificateVariables(DownloadEnvironment downloads, Path scratch) throws IOException {
        Stream<Path> configured =
                settings.registries().values().stream().flatMap(registry -> Stream.ofNullable(registry.caFile()));
        List<Path> files = Stream.concat(configured, downloads.certificateFiles().stream())
                .distinct()
                .toList();
        Path authorities = Files.createTempDirectory(scratch, "authorities");
        for (Path file : files) {
            Files.createSymbolicLink(authorities.resolve(files.indexOf(file) + ".crt"), file);
        }
        // The first path is relative to the working directory, because a colon in the home's path would split it.
        List<Path> directories = new ArrayList<>(List.of(scratch.relativize(authorities)));
        directories.addAll(downloads.certificateDirectories());
        directories.addAll(TrustedCertificates.HOST_DIRECTORIES);
        String searchPath = directories.stream().map(Path::toString).collect(Collectors.joining(":"));
        return Map.of("SSL_CERT_FILE", "", "SSL_CERT_DIR", searchPath);
    }

    /** Returns a registries.conf that makes Buildah use the same registries and mirrors as Reeve. */
    private String registries() {
        StringBuilder text = new StringBuilder("unqualified-search-registries = [\"docker.io\"]\n");
        Set<String> hosts = new TreeSet<>(settings.registries().keySet());
        hosts.addAll(List.of("localhost", "127.0.0.1"));
        for (String host : hosts) {
            text.append("[[registry]]\n").append(location(host));
            for (String mirror : settings.of(host).mirrors()) {
                text.append("[[registry.mirror]]\n").append(location(mirror));
            }
        }
        return text.toString();
    }

    private String location(String host) {
        boolean plain = settings.of(host).insecure() || host.matches("(localhost|127\\.0\\.0\\.1)(:\\d+)?");
        return "location = \"" + host + "\"\ninsecure = " + plain + "\n";
    }
}
