package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.text.YamlNode;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads {@code install}. */
final class InstallReader {
    private static final URI GITHUB = URI.create("https://api.github.com");
    private static final ByteSize DEFAULT_MAX_SIZE = ByteSize.parse("1g");
    private static final int MAX_KEY_BYTES = 1 << 20;
    private static final List<String> ARCHITECTURES = List.of("amd64", "arm64", "ppc64le", "riscv64", "s390x");
    private static final Pattern PLACEHOLDER = Pattern.compile("\\{([^{}]*)}");

    private final YamlFields fields;
    private final ManifestSources sources;
    private final ManifestHost host;
    private final boolean selected;

    InstallReader(YamlFields fields, ManifestSources sources, ManifestHost host, boolean selected) {
        this.fields = fields;
        this.sources = sources;
        this.host = host;
        this.selected = selected;
    }

    InstallSpec read(CommandLine command, SecretsReader secrets) {
        boolean fromGitHub = has("github");
        InstallSpec install = new InstallSpec(
                fields.get("github", InstallReader::repository)
                        .map(name -> new InstallSpec.Release(
                                name, fields.get("api", InstallReader::api).orElse(GITHUB)))
                        .orElse(null),
                fields.get("version", this::version).orElse(null),
                fromGitHub ? byArchitecture("asset", text -> name(text, false)) : byArchitecture("url", this::url),
                proof(),
                fields.get("token_secret", name -> secrets.refer(name, selected))
                        .orElse(null),
                fields.get("program", InstallReader::program)
                        .or(() -> command.program().filter(name -> !name.contains("/")))
                        .orElse(""),
                fields.get("max_size", text -> ByteSize.parse(text, "1k", "1t")).orElse(DEFAULT_MAX_SIZE),
                null);
        if (fromGitHub) {
            fields.refuse("url", "Give either url or github.");
            fields.field("api");
        } else {
            List.of("asset", "api").forEach(key -> fields.refuse(key, "This goes with github."));
        }
        if (fields.rejectUnknown()) {
            demandKeys(install);
        }
        return install;
    }

    private void demandKeys(InstallSpec install) {
        if (!has("github") && !has("url")) {
            fields.error("Give url, or github with version and asset.");
        }
        if (has("github")) {
            Stream.of("version", "asset")
                    .filter(key -> !has(key))
                    .forEach(key -> fields.error("'" + key + "' is missing."));
        }
        if (has("sha256") == has("checksums")) {
            fields.error(
                    "Nothing is installed unchecked. Give either sha256, or checksums to name the file that has it.");
        }
        if (install.program().isEmpty() && !has("program")) {
            fields.error("'program' is missing, and the command does not begin with a program's plain name.");
        }
        if (has("key") != (has("signature") || has("checksums_signature"))) {
            fields.error("'key' and a signature go together: signature, or checksums_signature.");
        }
        if (!has("checksums")) {
            fields.refuse("checksums_signature", "This goes with checksums.");
        }
    }

    private boolean has(String key) {
        return fields.field(key).isPresent();
    }

    private InstallSpec.Proof proof() {
        return new InstallSpec.Proof(
                byArchitecture("sha256", this::digest),
                fields.get("checksums", text -> name(text, true)).orElse(null),
                fields.get("signature", text -> name(text, true)).orElse(null),
                fields.get("checksums_signature", text -> name(text, true)).orElse(null),
                fields.get("key", this::key).orElse(null));
    }

    private Map<String, String> byArchitecture(String key, Function<String, String> parser) {
        Map<String, String> values = new TreeMap<>();
        Optional<YamlField> field = fields.field(key);
        if (field.isPresent() && field.get().node() instanceof YamlNode.Mapping) {
            YamlFields each = field.get().fields();
            ARCHITECTURES.forEach(name -> each.get(name, parser).ifPresent(value -> values.put(name, value)));
            if (each.rejectUnknown() && each.entries().isEmpty()) {
                each.error("Name at least one architecture.");
            }
        } else {
            fields.get(key, parser).ifPresent(value -> values.put(InstallSpec.ANY, value));
        }
        return values;
    }

    private String name(String text, boolean besideTheAsset) {
        List<String> known =
                besideTheAsset ? List.of("version", "tag", "arch", "asset") : List.of("version", "tag", "arch");
        PLACEHOLDER.matcher(text).results().map(found -> found.group(1)).forEach(name -> {
            if (!known.contains(name)) {
                throw new InvalidValueException(
                        "{" + name + "} stands for nothing. Use one of: " + String.join(", ", known) + ".");
            }
            if (List.of("version", "tag").contains(name) && !has("version")) {
                throw new InvalidValueException("{" + name + "} needs 'version'.");
            }
        });
        if (text.isBlank()) {
            throw new InvalidValueException("This is empty.");
        }
        return text.strip();
    }

    private String url(String text) {
        URI _ = address(PLACEHOLDER.matcher(name(text, false)).replaceAll("x"));
        return text.strip();
    }

    private static URI api(String text) {
        return address(text.strip().replaceFirst("/+$", ""));
    }

    static URI address(String text) {
        try {
            URI url = new URI(text);
            if (url.getUserInfo() != null) {
                throw new InvalidValueException("A login in a URL would show in messages. Use token_secret.");
            }
            if (url.getHost() != null
                    && url.getPort() <= 65_535
                    && Values.fold("" + url.getScheme()).matches("https?")) {
                return url;
            }
        } catch (URISyntaxException malformed) {
            throw new InvalidValueException("This is not a URL: " + Values.fold(malformed.getReason()) + ".");
        }
        throw new InvalidValueException("This is not a URL that begins with https:// or http://.");
    }

    private static String repository(String text) {
        if (!text.strip().matches("\\w[\\w.-]*/(?!\\.\\.?$)[\\w.-]+")) {
            throw new InvalidValueException(Values.quote(text) + " is not OWNER/REPOSITORY.");
        }
        return text.strip();
    }

    static void tag(String text) {
        if (!text.strip().matches("\\w[\\w.+/@-]{0,99}") || text.contains("..")) {
            throw new InvalidValueException(Values.quote(text) + " is not a version or a release's tag.");
        }
    }

    private String version(String text) {
        tag(text);
        if (Values.fold(text).equals(InstallSpec.LATEST) && !has("github")) {
            throw new InvalidValueException("Only github can tell which version is the latest.");
        }
        return Values.fold(text).equals(InstallSpec.LATEST) ? InstallSpec.LATEST : text.strip();
    }

    private String digest(String text) {
        String digest = Values.fold(text).replaceFirst("^sha256:", "");
        if (!digest.matches("[0-9a-f]{64}") && !(digest.equals(InstallSpec.LISTED) && has("github"))) {
            throw new InvalidValueException(Values.quote(text) + " is not a SHA-256 of 64 hexadecimal digits"
                    + (has("github") ? ", nor 'release' for the one that GitHub lists." : "."));
        }
        return digest;
    }

    static String program(String text) {
        String path = text.strip().replaceFirst("^(\\./)+", "");
        if (Arrays.stream(path.split("/", -1)).anyMatch(name -> name.matches("\\.{0,2}"))) {
            throw new InvalidValueException(Values.quote(text) + " is neither a name nor a path within the archive.");
        }
        return path;
    }

    private InstallSpec.Key key(String text) {
        Path file = sources.resolve(text);
        try {
            byte[] bytes = selected ? host.read(file, MAX_KEY_BYTES + 1) : new byte[0];
            if (bytes.length > MAX_KEY_BYTES) {
                throw new IOException("it is larger than the limit of 1 MB");
            }
            return new InstallSpec.Key(file.toString(), Base64.getEncoder().encodeToString(bytes));
        } catch (IOException unreadable) {
            throw new InvalidValueException("Cannot read " + text + ": " + unreadable.getMessage() + ".");
        }
    }
}
