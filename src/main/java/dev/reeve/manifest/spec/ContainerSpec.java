package dev.reeve.manifest.spec;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The settings of a service that runs from an image. Its {@link ProcessSpec} is complete only once it is pinned.
 *
 * @param entrypoint null for the image's, as is {@code command}
 * @param openInput whether its standard input stays open
 * @param pin null until the agent has looked the image up
 */
public record ContainerSpec(
        ImageSource image,
        @Nullable List<String> entrypoint,
        @Nullable List<String> command,
        List<Mount> mounts,
        List<Config> configs,
        Privileges privileges,
        Networking networking,
        boolean init,
        boolean openInput,
        Map<String, String> labels,
        @Nullable ImagePin pin) {
    /** An entry of {@code configs}, with its contents. */
    public record Config(String name, String target, String base64, int uid, int gid, int mode) {}

    /** The declared mounts, and an anonymous volume for each other path that the image declares as a volume. */
    public List<Mount> allMounts() {
        Map<String, Mount> byTarget = new TreeMap<>();
        for (String path : pin == null ? List.<String>of() : pin.volumes()) {
            byTarget.put(path, new Mount.Volume(null, path, false, true));
        }
        mounts.forEach(mount -> byTarget.put(mount.target(), mount));
        return List.copyOf(byTarget.values());
    }

    ContainerSpec withPin(@Nullable ImagePin pin, @Nullable List<String> entrypoint) {
        return new ContainerSpec(
                image, entrypoint, command, mounts, configs, privileges, networking, init, openInput, labels, pin);
    }

    ContainerSpec withImage(ImageSource source) {
        return new ContainerSpec(
                source, entrypoint, command, mounts, configs, privileges, networking, init, openInput, labels, pin);
    }
}
