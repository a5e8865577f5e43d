package dev.reeve.host.image.unpack;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.archive.TarReader;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.ErrnoException;
import dev.reeve.base.linux.OpenDirectory;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** Applies layers to a directory. The kernel resolves every path with that directory as {@code /}, so none escapes. */
final class RootfsBuilder implements AutoCloseable {
    private static final String WHITEOUT = ".wh.";
    private static final String OPAQUE = ".wh..wh..opq";
    private static final int MAX_LINKS = 40;
    private static final int DEFAULT_MODE = 0755;
    private static final Map<Character, Integer> NODE_TYPES = Map.of('3', 0020000, '4', 0060000, '6', 0010000);
    /** Attributes to skip. The overlay ones would control the overlay mount, and SELinux labels belong to the host. */
    private static final Pattern SKIPPED_ATTRIBUTE =
            Pattern.compile("(?s)(trusted|user)\\.overlay\\..*|security\\.selinux");

    private final OpenDirectory root;
    private final int rootLength;
    private final boolean rootless;
    /** Keyed by resolved path. Writing into a directory changes its time, so these are applied last. */
    private final Map<String, Instant> directoryTimes = new HashMap<>();
    /** The resolved paths that the current layer created, and their parents. Its whiteouts do not remove these. */
    private final Set<String> currentLayerPaths = new HashSet<>();

    /** With {@code rootless}, skips the devices, owners and attributes that the user cannot create. */
    RootfsBuilder(Path directory, boolean rootless) throws IOException {
        this.root = OpenDirectory.open(directory);
        this.rootLength = root.path().length();
        this.rootless = rootless;
    }

    void apply(InputStream layer) throws IOException {
        currentLayerPaths.clear();
        TarReader tar = new TarReader(layer);
        for (Optional<TarReader.Entry> next = tar.next(); next.isPresent(); next = tar.next()) {
            try {
                applyEntry(next.get(), tar);
            } catch (ErrnoException failure) {
                String name = new String(next.get().name().getBytes(ISO_8859_1), UTF_8);
                throw new IOException(Values.quote(name) + ": " + Errno.describe(failure.errno()), failure);
            }
        }
    }

    void finish() throws IOException {
        root.setMode(".", DEFAULT_MODE);
        for (Map.Entry<String, Instant> directory : directoryTimes.entrySet()) {
            try (OpenDirectory found = root.openInRoot(directory.getKey() + "/.")) {
                if (pathOf(found).equals(directory.getKey())) {
                    found.setTime(".", directory.getValue());
                }
            } catch (ErrnoException replaced) {
                // A later layer replaced or removed the directory.
            }
        }
    }

    private void applyEntry(TarReader.Entry entry, TarReader tar) throws IOException {
        String path = clean(entry.name());
        if (path.isEmpty()) {
            directoryTimes.put("", entry.time());
            return;
        }
        String name = nameOf(path);
        if (name.startsWith(WHITEOUT)) {
            whiteOut(parentOf(path), name);
        } else if (!path.contains("/" + WHITEOUT)) {
            try (OpenDirectory parent = directory(parentOf(path), 0)) {
                String real = pathOf(parent) + "/" + name;
                for (String step = real; !step.isEmpty() && currentLayerPaths.add(step); ) {
                    step = parentOf(step);
                }
                if (createEntry(parent, name, entry, tar)) {
                    setMetadata(parent, name, entry);
                }
                if (entry.type() == '5') {
                    directoryTimes.put(real, entry.time());
                }
            }
        }
    }

    private void whiteOut(String directory, String marker) throws IOException {
        String name = marker.substring(WHITEOUT.length());
        if (name.matches("\\.{0,2}")) {
            throw new IOException("it has a whiteout that names no file");
        }
        try (OpenDirectory parent = root.openInRoot(directory + "/.")) {
            for (String hidden : marker.equals(OPAQUE) ? parent.names() : List.of(name)) {
                removeInherited(parent, hidden);
            }
        } catch (ErrnoException failure) {
            if (failure.errno() != Errno.ENOENT && failure.errno() != Errno.ENOTDIR) {
                throw failure;
            }
        }
    }

    private void removeInherited(OpenDirectory parent, String name) throws ErrnoException {
        if (!currentLayerPaths.contains(pathOf(parent) + "/" + name)) {
            parent.remove(name);
        } else if (parent.typeOf(name) == OpenDirectory.DIRECTORY) {
            try (OpenDirectory inner = parent.openInRoot(name)) {
                for (String child : inner.names()) {
                    removeInherited(inner, child);
                }
            }
        }
    }

    /** Creates an entry. Returns true if its owner, mode and time still have to be set. */
    private boolean createEntry(OpenDirectory parent, String name, TarReader.Entry entry, TarReader tar)
            throws IOException {
        if (entry.type() == '5' && parent.typeOf(name) == OpenDirectory.DIRECTORY) {
            parent.clearAttributes(name);
            return true;
        }
        if (entry.type() == '1' && clean(entry.link()).equals(clean(entry.name()))) {
            return false;
        }
        parent.remove(name);
        switch (entry.type()) {
            case '0' -> parent.makeFile(name, tar::extractTo);
            case '2' -> parent.makeLink(name, entry.link());
            case '5' -> parent.makeDirectory(name);
            case '1' -> {
                String source = clean(entry.link());
                try (OpenDirectory other = root.openInRoot(parentOf(source) + "/.")) {
                    parent.makeHardLink(name, other, nameOf(source));
                }
                return false;
            }
            default -> {
                Integer type = NODE_TYPES.get(entry.type());
                if (type == null) {
                    throw new IOException("it has an entry of the unknown type " + Values.quote("" + entry.type()));
                }
                if (rootless && entry.type() != '6') {
                    return false;
                }
                parent.makeNode(name, type, entry.major(), entry.minor());
            }
        }
        return true;
    }

    /** Sets the owner first, because that clears the setuid bit and file capabilities. */
    private void setMetadata(OpenDirectory parent, String name, TarReader.Entry entry) throws ErrnoException {
        try {
            parent.setOwner(name, entry.uid(), entry.gid());
        } catch (ErrnoException unmapped) {
            if (!rootless || unmapped.errno() != Errno.EINVAL) {
                throw unmapped;
            }
        }
        if (entry.type() != '2') {
            parent.setMode(name, entry.mode());
        }
        for (Map.Entry<String, String> attribute : entry.attributes().entrySet()) {
            try {
                if (!SKIPPED_ATTRIBUTE.matcher(attribute.getKey()).matches()) {
                    parent.setAttribute(name, attribute.getKey(), attribute.getValue());
                }
            } catch (ErrnoException refused) {
                if (!Set.of(Errno.ENOTSUP, Errno.EPERM).contains(refused.errno()) && !rootless) {
                    throw refused;
                }
            }
        }
        parent.setTime(name, entry.time());
    }

    /** Opens a directory. Creates it if necessary, and also the target of any dangling link in its path. */
    private OpenDirectory directory(String path, int links) throws ErrnoException {
        try {
            return root.openInRoot(path + "/.");
        } catch (ErrnoException absent) {
            if (absent.errno() != Errno.ENOENT || links > MAX_LINKS) {
                throw absent;
            }
        }
        try (OpenDirectory parent = directory(parentOf(path), links)) {
            String name = nameOf(path);
            if (parent.typeOf(name) == OpenDirectory.LINK) {
                String text = parent.linkText(name);
                directory(clean(text.startsWith("/") ? text : pathOf(parent) + "/" + text), links + 1)
                        .close();
            } else {
                parent.makeDirectory(name);
                parent.setMode(name, DEFAULT_MODE);
            }
        }
        return root.openInRoot(path + "/.");
    }

    private String pathOf(OpenDirectory directory) throws ErrnoException {
        return directory.path().substring(rootLength);
    }

    /** Normalises a path to {@code /a/b}, or to an empty string for the root. {@code ..} cannot go above the root. */
    static String clean(String path) {
        List<String> names = new ArrayList<>();
        for (String name : path.split("/", -1)) {
            if (name.equals("..") && !names.isEmpty()) {
                names.removeLast();
            } else if (!name.matches("\\.{0,2}")) {
                names.add("/" + name);
            }
        }
        return String.join("", names);
    }

    private static String parentOf(String path) {
        return path.substring(0, Math.max(0, path.lastIndexOf('/')));
    }

    private static String nameOf(String path) {
        return path.substring(path.lastIndexOf('/') + 1);
    }

    @Override
    public void close() {
        root.close();
    }
}
