package dev.reeve.host.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.concurrent.KeyedLock;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.value.Sha256;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.disk.Ext4;
import dev.reeve.host.image.unpack.LayerUnpacker;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.Platform;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Imports an image from any source: fetches and verifies the missing blobs, then unpacks the root file system. */
record ImageImporter(ImageStore store, UserNamespace userNamespace, BuildDirectory build, KeyedLock locks) {
    private static final int PARALLEL_LAYERS = 3;

    /** A JVM reports its own crash on stdout. */
    private static final Pattern CRASH = Pattern.compile("(?m)^#  (SIG.*|Internal Error.*)");

    /** Imports an image and gives it {@code names}. A null {@code wanted} accepts any platform. */
    StoredImage importImage(
            ImageManifest manifest,
            BlobSource source,
            @Nullable Platform wanted,
            List<StoredImage.Name> names,
            ImageStore.Lease lease,
            DownloadListener listener)
            throws IOException, InterruptedException {
        String id = manifest.config().digest();
        store.prepare();
        lease.add(id);
        manifest.blobs().forEach(blob -> lease.add(Blob.hex(blob.digest())));
        fetch(manifest.config(), source);
        ImageConfig config = store.config(id);
        Platform platform = manifest.platform(ImageManifest.platformOf(config.document()), LocalImages.hostPlatform());
        if (wanted != null && !wanted.accepts(platform)) {
            throw new IOException("it is made for " + ImageManifest.describe(platform) + ", not for " + wanted
                    + "; if this machine can emulate it, set 'platform'");
        }
        if (config.layers().size() != manifest.layers().size()) {
            throw new IOException("its manifest and its configuration disagree about its layers");
        }
        Optional<StoredImage> known = store.find(id, lease);
        if (known.isPresent() && isUnpacked(known.get())) {
            // An index may list one image for several variants.
            boolean fits = wanted == null || wanted.accepts(known.get().platform());
            return store.put((fits ? known.get() : known.get().withPlatform(platform)).withNames(names));
        }
        BackgroundTasks.forEachParallel(
                manifest.layers().stream().distinct().toList(), PARALLEL_LAYERS, layer -> fetch(layer, source));
        Map<String, Long> sizes =
                manifest.blobs().collect(Collectors.toMap(Blob::digest, Blob::size, (first, _) -> first));
        List<String> layers = manifest.layers().stream().map(Blob::digest).toList();
        return unpack(new StoredImage(id, names, platform, sizes, layers, "", 0, Instant.now()), lease, listener);
    }

    /** Returns true if the image is unpacked for the current ID mapping, and so is ready to run. */
    boolean isUnpacked(StoredImage image) throws IOException {
        return Files.exists(store.blob(image.id()))
                && image.root().equals(rootOf(image))
                && Files.isDirectory(store.root(image.root()));
    }

    StoredImage unpack(StoredImage image, ImageStore.Lease lease, DownloadListener listener)
            throws IOException, InterruptedException {
        String name = rootOf(image);
        Path root = store.root(name);
        store.prepare();
        lease.add(name);
        locks.withLock(name, () -> {
            if (Files.notExists(root)) {
                listener.note("unpacking " + image.labels().findFirst().orElseThrow());
                Path temporary = lease.createTempDirectory();
                List<String> digests = store.config(image.id()).layers();
                List<String> arguments =
                        new ArrayList<>(List.of("unpack", temporary.toString(), "" + UserNamespace.isRootless()));
                for (int i = 0; i < digests.size(); i++) {
                    arguments.addAll(List.of(store.blob(image.layers().get(i)).toString(), digests.get(i)));
                }
                runUnpacker(arguments);
                Files.move(temporary, root, StandardCopyOption.ATOMIC_MOVE);
            }
            return root;
        });
        String usage = userNamespace.asRoot("du", "-sk", "--", root.toString()).run();
        long bytes = Long.parseLong(usage.split("\\s", 2)[0]) << 10;
        return store.put(new StoredImage(
                image.id(), image.names(), image.platform(), image.files(), image.layers(), name, bytes, image.used()));
    }

    Path disk(String root, DownloadListener listener) throws IOException, InterruptedException {
        Path disk = store.disk(root);
        return locks.withLock(disk.toString(), () -> {
            if (Files.notExists(disk)) {
                listener.note("making its image's disk");
                store.prepare();
                try (ImageStore.Lease lease = store.newLease()) {
                    Path temporary = lease.createTempDirectory().resolve("disk");
                    new Ext4(userNamespace).createFromDirectory(store.root(root), temporary);
                    Files.move(temporary, disk, StandardCopyOption.ATOMIC_MOVE);
                }
            }
            return disk;
        });
    }

    /** Runs the {@link LayerUnpacker} with the optimising compiler, which pays off for hashing and decompression. */
    String runUnpacker(List<String> arguments) throws IOException, InterruptedException {
        String report = "-XX:ErrorFile=" + store.crashReport().toString().replace("%", "%%");
        List<String> options = List.of("-XX:TieredStopAtLevel=4", report);
        List<String> command = build.java(options, LayerUnpacker.class.getName(), arguments);
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        try {
            HostTool unpacker = userNamespace.tool(command, userNamespace.asRoot(new ShimRequest()));
            unpacker.run(InputStream.nullInputStream(), output);
            return output.toString(UTF_8);
        } catch (IOException failure) {
            Matcher crash = CRASH.matcher(output.toString(UTF_8));
            if (crash.find()) {
                String details = crash.group(1) + "; its report is " + store.crashReport();
                throw new IOException("its unpacker crashed with " + details, failure);
            }
            throw failure;
        }
    }

    private String rootOf(StoredImage image) throws IOException {
        return Sha256.of(userNamespace.mapping() + store.config(image.id()).layers());
    }

    private void fetch(Blob blob, BlobSource source) throws IOException, InterruptedException {
        locks.withLock(blob.digest(), () -> {
            Path stored = store.blob(blob.digest());
            if (Files.exists(stored)) {
                blob.verify(Blob.hex(blob.digest()), Files.size(stored));
                return stored;
            }
            Path part = store.part(blob.digest());
            boolean resumed = Files.exists(part);
            source.fetch(blob, part);
            String found = Sha256.of(part);
            if (resumed && !found.equals(Blob.hex(blob.digest()))) {
                Files.delete(part);
                source.fetch(blob, part);
                found = Sha256.of(part);
            }
            try (FileChannel file = FileChannel.open(part)) {
                blob.verify(found, file.size());
                file.force(false);
                return Files.move(part, stored, StandardCopyOption.ATOMIC_MOVE);
            } finally {
                Files.deleteIfExists(part);
            }
        });
    }
}
