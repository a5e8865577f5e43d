package dev.reeve.host.vm;

import dev.reeve.base.download.DownloadEnvironment;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.error.Objection;
import dev.reeve.base.error.ObjectionException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Sha256;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.settings.MicrovmSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Provides the guest kernel, from the settings or else from the distribution. It keeps one, and installs no package. */
record KernelProvider(
        UserNamespace userNamespace, MicrovmSettings settings, DownloadEnvironment downloads, Path directory) {
    private static final String DISTRIBUTION_PREFIX = "distribution-";

    /** The Debian and Ubuntu metapackages for the latest kernel for virtual machines. */
    private static final List<String> PACKAGES = List.of("linux-image-cloud-amd64", "linux-image-virtual");

    private static final Pattern DEPENDENCY = Pattern.compile("Depends: (linux-(?:image|binary|modules)-\\d[\\w.+-]*)");

    /** {@code temporary} is an empty directory on the same file system. {@code refresh} checks for a newer package. */
    GuestKernel obtain(boolean refresh, Path temporary, DownloadListener listener)
            throws IOException, InterruptedException {
        Path configured = settings.kernel();
        if (configured != null) {
            return fromSettings(configured, refresh, temporary, listener);
        }
        Optional<GuestKernel> known = Directories.list(directory).stream()
                .filter(kernel -> kernel.getFileName().toString().startsWith(DISTRIBUTION_PREFIX))
                .findFirst()
                .map(GuestKernel::new);
        if (known.isPresent() && !refresh) {
            return known.get();
        }
        String error = "apt cannot find " + PACKAGES.getFirst();
        try {
            List<String> packages = packages();
            if (!packages.isEmpty()) {
                return download(packages, temporary, listener);
            }
        } catch (IOException failure) {
            error = Errno.explain(failure);
            listener.note("cannot get the distribution's kernel: " + error);
            if (known.isPresent()) {
                return known.get();
            }
        }
        return fromHost(temporary, error);
    }

    private GuestKernel fromSettings(Path file, boolean refresh, Path temporary, DownloadListener listener)
            throws IOException, InterruptedException {
        Path modules = settings.modules();
        String identity = file.toRealPath() + " " + Files.size(file) + " " + Files.getLastModifiedTime(file);
        String name = "own-" + Sha256.of(identity + " " + modules).substring(0, 16);
        if (refresh ? isCurrent(name) : Files.exists(directory.resolve(name))) {
            return new GuestKernel(directory.resolve(name));
        }
        listener.note("preparing the guests' kernel from " + file);
        return file.toString().endsWith(".deb")
                ? fromPackages(name, List.of(file), temporary)
                : install(name, file, modules, temporary);
    }

    /** Returns the package of the kernel image, and any packages that contain its other files. */
    private List<String> packages() throws IOException, InterruptedException {
        for (String latest : userNamespace.tools().find("apt-cache").isPresent() ? PACKAGES : List.<String>of()) {
            List<String> image = kernelDependencies(latest);
            if (!image.isEmpty()) {
                return Stream.concat(image.stream(), kernelDependencies(image.getFirst()).stream())
                        .distinct()
                        .toList();
            }
        }
        return List.of();
    }

    private List<String> kernelDependencies(String name) throws IOException, InterruptedException {
        String output =
                userNamespace.asAgentUser("apt-cache", "depends", name).tryRun().output();
        return DEPENDENCY.matcher(output).results().map(found -> found.group(1)).toList();
    }

    /** apt verifies the packages against the distribution's signature. */
    private GuestKernel download(List<String> packages, Path temporary, DownloadListener listener)
            throws IOException, InterruptedException {
        String name = DISTRIBUTION_PREFIX + packages.getFirst();
        if (isCurrent(name)) {
            return new GuestKernel(directory.resolve(name));
        }
        listener.note("fetching the guests' kernel, " + packages.getFirst());
        List<String> arguments = new ArrayList<>(List.of("download", "-qq", "-oAPT::Sandbox::User=root"));
        // The proxy goes in the environment, because any user can read a command line.
        ShimRequest request = new ShimRequest().withEnvironment(downloads.proxyVariables());
        arguments.addAll(packages);
        List<String> command = userNamespace.tools().command("apt-get", arguments);
        userNamespace.tool(command, request, temporary).run();
        return fromPackages(name, Directories.list(temporary), temporary);
    }

    private GuestKernel fromPackages(String name, List<Path> packages, Path temporary)
            throws IOException, InterruptedException {
        Path files = temporary.resolve("files");
        for (Path deb : packages) {
            userNamespace
                    .asAgentUser("dpkg-deb", "--extract", deb.toString(), files.toString())
                    .run();
        }
        try (Stream<Path> all = Files.walk(files)) {
            Path image = all.filter(file -> file.getFileName().toString().startsWith("vmlinuz")
                            && Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS))
                    .findFirst()
                    .orElseThrow(() -> new IOException(packages.getFirst().getFileName() + " contains no kernel"));
            return install(name, image, files, temporary);
        }
    }

    private GuestKernel fromHost(Path temporary, String error) throws IOException, InterruptedException {
        String release = CurrentProcess.kernelRelease();
        Path modules = Path.of("/lib/modules", release);
        Path image = Stream.of(modules.resolve("vmlinuz"), Path.of("/boot/vmlinuz-" + release))
                .filter(Files::isReadable)
                .findFirst()
                .orElseThrow(() -> new ObjectionException(new Objection(
                        "there is no kernel for guests: " + error + ", and the host's own cannot be read",
                        "run `apt-get update`, or set microvm.kernel in agent.yaml")));
        String name = DISTRIBUTION_PREFIX + release;
        return isCurrent(name) ? new GuestKernel(directory.resolve(name)) : install(name, image, modules, temporary);
    }

    /** A kernel that an earlier release prepared still boots, but a refresh prepares it again. */
    private boolean isCurrent(String name) {
        return new GuestKernel(directory.resolve(name)).hasTunnelModules();
    }

    /** Replaces the stored kernel. Running microVMs are not affected, because they have theirs in memory. */
    private GuestKernel install(String name, Path image, @Nullable Path modules, Path temporary)
            throws IOException, InterruptedException {
        GuestKernel.prepare(image, modules, temporary.resolve("kernel"));
        Directories.createPrivate(directory);
        for (Path old : Directories.list(directory)) {
            Files.move(old, temporary.resolve("old-" + old.getFileName()), StandardCopyOption.ATOMIC_MOVE);
        }
        return new GuestKernel(
                Files.move(temporary.resolve("kernel"), directory.resolve(name), StandardCopyOption.ATOMIC_MOVE));
    }
}
