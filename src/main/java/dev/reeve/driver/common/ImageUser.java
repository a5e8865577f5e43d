package dev.reeve.driver.common;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.linux.OpenDirectory;
import dev.reeve.base.linux.UserAccount;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The user that a container runs as, resolved from the image's /etc/passwd and /etc/group. */
public record ImageUser(int uid, int gid, List<Integer> groups, String home) {
    private static final int MAX_FILE_BYTES = 4 << 20;
    private static final int PASSWD_FIELDS = 7;
    private static final int GROUP_FIELDS = 4;

    /** {@code user} is {@code USER[:GROUP]}, or null for root. Naming a group omits the user's supplementary groups. */
    static ImageUser resolve(Path root, @Nullable String user, List<String> added) throws IOException {
        String[] parts = requireNonNullElse(user, "").split(":", 2);
        String name = parts[0].isEmpty() ? "0" : parts[0];
        List<List<String>> groups = table(root, "/etc/group", GROUP_FIELDS);
        boolean numeric = UserAccount.isNumber(name);
        Optional<List<String>> entry = table(root, "/etc/passwd", PASSWD_FIELDS).stream()
                .filter(fields -> fields.get(numeric ? 2 : 0).equals(name) && UserAccount.isNumber(fields.get(3)))
                .findFirst();
        if (entry.isEmpty() && !numeric) {
            throw new IOException("its image has no user " + Values.quote(name));
        }
        List<String> account = entry.orElse(List.of("", "", name, "0", "", ""));
        boolean hasGroup = parts.length == 2 && !parts[1].isEmpty();
        int gid = hasGroup ? group(groups, parts[1]) : Integer.parseInt(account.get(3));
        Set<Integer> all = new LinkedHashSet<>(List.of(gid));
        if (entry.isPresent() && !hasGroup) {
            groups.stream()
                    .filter(group -> List.of(group.get(3).split(",", -1)).contains(account.getFirst()))
                    .forEach(group -> all.add(Integer.parseInt(group.get(2))));
        }
        for (String group : added) {
            all.add(group(groups, group));
        }
        String home = account.get(5).isEmpty() ? "/" : account.get(5);
        return new ImageUser(Integer.parseInt(account.get(2)), gid, List.copyOf(all), home);
    }

    private static int group(List<List<String>> groups, String name) throws IOException {
        return Integer.parseInt(groups.stream()
                .filter(fields -> fields.getFirst().equals(name))
                .map(fields -> fields.get(2))
                .findFirst()
                .or(() -> Optional.of(name).filter(UserAccount::isNumber))
                .orElseThrow(() -> new IOException("its image has no group " + Values.quote(name))));
    }

    /** The image is untrusted, so the path could be a link to anywhere, a FIFO or a device. */
    private static List<List<String>> table(Path root, String path, int fields) throws IOException {
        Optional<Path> file = OpenDirectory.locate(root, path).filter(Files::isRegularFile);
        if (file.isEmpty()) {
            return List.of();
        }
        try (InputStream input = Files.newInputStream(file.get())) {
            return new String(input.readNBytes(MAX_FILE_BYTES), UTF_8)
                    .replace("\0", "")
                    .lines()
                    .map(line -> List.of((line + ":".repeat(fields)).split(":", -1)))
                    .filter(line -> UserAccount.isNumber(line.get(2)))
                    .toList();
        }
    }
}
