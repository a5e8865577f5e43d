package dev.reeve.host.vm;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.download.DownloadEnvironment;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Sha256;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.AgentSettings;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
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

/** Gets the guests' kernel: the user's, or else the distribution's. One is kept, and a package is never installed. */
record KernelProvider(
        UserNamespace userNamespace, AgentSettings settings, DownloadEnvironment downloads, Path directory) {
    private static final String OF_DISTRIBUTION = "distribution-";

    /** Debian's and Ubuntu's names for their latest kernel for virtual machines. */
    private static final List<String> PACKAGES = List.of("linux-image-cloud-amd64", "linux-image-virtual");

    private static final Pattern PART = Pattern.compile("Depends: (linux-(?:image|binary|modules)-\\d[\\w.+-]*)");

    /** {@code scratch} is an empty directory on the same file system. With {@code refresh}, a newer package is looked for. */
    GuestKernel obtain(boolean refresh, Path scratch, DownloadListener listener)
            throws IOException, InterruptedException {
        Path own = settings.microvm().kernel();
        if (own != null) {
            return ofUser(own, refresh, scratch, listener);
        }
        Optional<GuestKernel> known = Directories.list(directory).stream()
                .filter(kernel -> kernel.getFileName().toString().startsWith(OF_DISTRIBUTION))
                .findFirst()
                .map(GuestKernel::new);
        if (known.isPresent() && !refresh) {
            return known.get();
        }
        String trouble = "apt knows no " + PACKAGES.getFirst();
        try {
            List<String> packages = packages();
            if (!packages.isEmpty()) {
                return download(packages, scratch, listener);
            }
        } catch (IOException failure) {
            trouble = Errno.explain(failure);
            listener.note("cannot get the distribution's kernel: " + trouble);
            if (known.isPresent()) {
                return known.get();
            }
        }
        return ofHost(scratch, trouble);
    }

    private GuestKernel ofUser(Path file, boolean refresh, Path scratch, DownloadListener listener)
            throws IOException, InterruptedException {
        Path modules = settings.microvm().modules();
        String name = "own-"
                + Sha256.of(file.toRealPath() + " " + Files.size(file) + " " + Files.getLastModifiedTime(file) + " "
                                + modules)
                        .substring(0, 16);
        if (refresh ? isCurrent(name) : Files.exists(directory.resolve(name))) {
            return new GuestKernel(directory.resolve(name));
        }
        listener.note("preparing the guests' kernel from " + file);
        return file.toString().endsWith(".deb")
                ? ofPackages(name, List.of(file), scratch)
                : keep(name, file, modules, scratch);
    }

    /** The image's own package, and any that hold the rest of it. */
    private List<String> packages() throws IOException, InterruptedException {
        for (String latest : userNamespace.tools().find("apt-cache").isPresent() ? PACKAGES : List.<String>of()) {
            List<String> image = partsOf(latest);
            if (!image.isEmpty()) {
                return Stream.concat(image.stream(), partsOf(image.getFirst()).stream())
                        .distinct()
                        .toList();
            }
        }
        return List.of();
    }

    private List<String> partsOf(String name) throws IOException, InterruptedException {
        ByteArrayOutputStream said = new ByteArrayOutputStream();
        userNamespace
                .plainly("apt-cache", "depends", name)
                .run(InputStream.nullInputStream(), said, OutputStream.nullOutputStream());
        return PART.matcher(said.toString(UTF_8))
                .results()
                .map(found -> found.group(1))
                .toList();
    }

    /** apt checks them against the distribution's signature. */
    private GuestKernel download(List<String> packages, Path scratch, DownloadListener listener)
            throws IOException, InterruptedException {
        String name = OF_DISTRIBUTION + packages.getFirst();
        if (isCurrent(name)) {
            return new GuestKernel(directory.resolve(name));
        }
        listener.note("fetching the guests' kernel, " + packages.getFirst());
        List<String> arguments = new ArrayList<>(List.of("download", "-qq", "-oAPT::Sandbox::User=root"));
        // In the environment, since any user can read a command line.
        ShimRequest request = new ShimRequest().with(downloads.proxyVariables());
        arguments.addAll(packages);
        userNamespace
                .chore(userNamespace.tools().command("apt-get", arguments), request, scratch)
                .run();
        return ofPackages(name, Directories.list(scratch), scratch);
    }

    private GuestKernel ofPackages(String name, List<Path> packages, Path scratch)
            throws IOException, InterruptedException {
        Path files = scratch.resolve("files");
        for (Path each : packages) {
            userNamespace
                    .plainly("dpkg-deb", "--extract", each.toString(), files.toString())
                    .run();
        }
        try (Stream<Path> all = Files.walk(files)) {
            Path image = all.filter(file -> file.getFileName().toString().startsWith("vmlinuz")
                            && Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS))
                    .findFirst()
                    .orElseThrow(() -> new IOException(packages.getFirst().getFileName() + " holds no kernel"));
            return keep(name, image, files, scratch);
        }
    }

    private GuestKernel ofHost(Path scratch, String trouble) throws IOException, InterruptedException {
        String release = CurrentProcess.kernelRelease();
        Path modules = Path.of("/lib/modules", release);
        Path image = Stream.of(modules.resolve("vmlinuz"), Path.of("/boot/vmlinuz-" + release))
                .filter(Files::isReadable)
                .findFirst()
                .orElseThrow(
                        () -> new IOException(
                                "there is no kernel for guests: " + trouble.replace(";", ",")
                                        + ", and the host's own cannot be read; run `apt-get update`, or set microvm.kernel in agent.yaml"));
        Path known = directory.resolve(OF_DISTRIBUTION + release);
        return isCurrent(OF_DISTRIBUTION + release)
                ? new GuestKernel(known)
                : keep(OF_DISTRIBUTION + release, image, modules, scratch);
    }

    /** One that an earlier release prepared still boots, and is prepared again at a refresh. */
    private boolean isCurrent(String name) {
        return new GuestKernel(directory.resolve(name)).hasTunnelModules();
    }

    /** A machine that runs has its kernel in its own memory. */
    private GuestKernel keep(String name, Path image, @Nullable Path modules, Path scratch)
            throws IOException, InterruptedException {
        GuestKernel.prepare(image, modules, scratch.resolve("kernel"));
        Directories.createPrivate(directory);
        for (Path old : Directories.list(directory)) {
            Files.move(old, scratch.resolve("old-" + old.getFileName()), StandardCopyOption.ATOMIC_MOVE);
        }
        return new GuestKernel(
                Files.move(scratch.resolve("kernel"), directory.resolve(name), StandardCopyOption.ATOMIC_MOVE));
    }
}
