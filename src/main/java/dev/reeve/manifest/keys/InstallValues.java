package dev.reeve.manifest.keys;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.InstallSpec;
import java.net.URI;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses the values under {@code install}. Each method throws {@link InvalidValueException}. */
public final class InstallValues {
    private static final Pattern PLACEHOLDER = Pattern.compile("\\{([^{}]*)}");

    private InstallValues() {}

    static String asset(String text, Section install) {
        return template(text, install, List.of("version", "tag", "arch"));
    }

    /** A checksum or signature file, whose name may contain the asset's. */
    static String companionFile(String text, Section install) {
        return template(text, install, List.of("version", "tag", "arch", "asset"));
    }

    private static String template(String text, Section install, List<String> placeholders) {
        for (Matcher found = PLACEHOLDER.matcher(text); found.find(); ) {
            String name = found.group(1);
            String advice = "Use one of: " + String.join(", ", placeholders) + ".";
            Values.rejectIf(!placeholders.contains(name), "{" + name + "} is not a placeholder. " + advice);
            boolean needsVersion = name.equals("version") || name.equals("tag");
            Values.rejectIf(needsVersion && !install.has(InstallKeys.VERSION), "{" + name + "} needs 'version'.");
        }
        Values.rejectIf(text.isBlank(), "This is empty.");
        return text.strip();
    }

    static String url(String text, Section install) {
        URI _ = InstallSpec.parseUrl(PLACEHOLDER.matcher(asset(text, install)).replaceAll("x"));
        return text.strip();
    }

    static URI api(String text) {
        return InstallSpec.parseUrl(text.strip().replaceFirst("/+$", ""));
    }

    static String repository(String text) {
        Values.require(text.strip().matches("\\w[\\w.-]*/(?!\\.\\.?$)[\\w.-]+"), text, "is not OWNER/REPOSITORY.");
        return text.strip();
    }

    public static void checkTag(String text) {
        boolean valid = text.strip().matches("\\w[\\w.+/@-]{0,99}") && !text.contains("..");
        Values.require(valid, text, "is not a version or a release's tag.");
    }

    static String version(String text, Section install) {
        checkTag(text);
        boolean latest = Values.normalize(text).equals(InstallSpec.LATEST);
        Values.rejectIf(latest && !install.has(InstallKeys.GITHUB), "'latest' requires github.");
        return latest ? InstallSpec.LATEST : text.strip();
    }

    static String digest(String text, Section install) {
        boolean fromGitHub = install.has(InstallKeys.GITHUB);
        String digest = Values.normalize(text).replaceFirst("^sha256:", "");
        if (!digest.matches("[0-9a-f]{64}") && !(digest.equals(InstallSpec.LISTED) && fromGitHub)) {
            throw new InvalidValueException(Values.quote(text) + " is not a SHA-256 of 64 hexadecimal digits"
                    + (fromGitHub ? ", nor 'release' for the one that GitHub lists." : "."));
        }
        return digest;
    }

    public static String program(String text) {
        String path = text.strip().replaceFirst("^(\\./)+", "");
        boolean valid = Arrays.stream(path.split("/", -1)).noneMatch(name -> name.matches("\\.{0,2}"));
        Values.require(valid, text, "is neither a name nor a path within the archive.");
        return path;
    }

    static String tokenSecret(String name, Section install) {
        SecretDefinitions.use(name, install);
        return name;
    }

    static InstallSpec.Key signingKey(String path, Section install) {
        Path file = install.sources().resolve(path);
        return new InstallSpec.Key(file.toString(), Base64.getEncoder().encodeToString(install.readFile(path, "")));
    }
}
