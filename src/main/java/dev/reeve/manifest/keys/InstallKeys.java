package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.size;
import static dev.reeve.manifest.schema.ValueType.text;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Runtimes;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlNode;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** {@code install}, which a service and a gateway can have. {@link InstallValues} parses its values. */
public final class InstallKeys {
    private static final URI GITHUB_API = URI.create("https://api.github.com");
    private static final ByteSize DEFAULT_MAX_SIZE = ByteSize.parse("1g");
    private static final List<String> ARCHITECTURES = List.of("amd64", "arm64", "ppc64le", "riscv64", "s390x");
    private static final ValueType<String> COMPANION_FILE = text(InstallValues::companionFile);

    static final KeySet<InstallSpec> OPTION_KEYS = new KeySet<>("install");
    static final Key<String> GITHUB = OPTION_KEYS
            .field("github", text(InstallValues::repository), "OWNER/REPOSITORY, whose release has the program.")
            .prints(install ->
                    install.release() == null ? null : install.release().repository());
    private static final Key<URI> API = OPTION_KEYS
            .field("api", text(InstallValues::api), "With github: the API of another server.")
            .prints(install ->
                    install.release() == null ? null : install.release().api());
    static final Key<String> VERSION = OPTION_KEYS
            .field("version", text(InstallValues::version), "A version. With github, it may be 'latest'.")
            .prints(InstallSpec::version);
    private static final Key<Map<String, String>> URL = OPTION_KEYS
            .field(
                    "url",
                    byArchitecture("urls", InstallValues::url),
                    "Where to download the program. It may contain {version}, {tag} and {arch}.")
            .prints(install -> install.release() == null ? print(install.files()) : null);
    private static final Key<Map<String, String>> ASSET = OPTION_KEYS
            .field("asset", byArchitecture("assets", InstallValues::asset), "With github: the file in the release.")
            .prints(install -> install.release() == null ? null : print(install.files()));
    private static final Key<Map<String, String>> SHA256 = OPTION_KEYS
            .field(
                    "sha256",
                    byArchitecture("digests", InstallValues::digest),
                    "The download's digest. With github, it may be 'release'.")
            .prints(install -> print(install.proof().sha256()));
    private static final Key<String> CHECKSUMS = OPTION_KEYS
            .field("checksums", COMPANION_FILE, "The file that lists the download's digest.")
            .prints(install -> install.proof().checksums());
    private static final Key<String> SIGNATURE = OPTION_KEYS
            .field("signature", COMPANION_FILE, "The download's OpenPGP signature.")
            .prints(install -> install.proof().signature());
    private static final Key<String> CHECKSUMS_SIGNATURE = OPTION_KEYS
            .field("checksums_signature", COMPANION_FILE, "The OpenPGP signature of 'checksums'.")
            .prints(install -> install.proof().checksumsSignature());
    private static final Key<InstallSpec.Key> SIGNING_KEY = OPTION_KEYS
            .field("key", text(InstallValues::signingKey), "The file with the signer's public key.")
            .prints(install ->
                    install.proof().key() == null ? null : install.proof().key().path());
    static final Key<String> TOKEN_SECRET = OPTION_KEYS
            .field(
                    "token_secret",
                    text(InstallValues::tokenSecret),
                    "The secret that contains a token for the download.")
            .prints(InstallSpec::token);
    private static final Key<String> PROGRAM = OPTION_KEYS
            .field("program", text(InstallValues::program), "The program's name, or its path in the archive.")
            .prints(InstallSpec::program);
    private static final Key<ByteSize> MAX_SIZE = OPTION_KEYS
            .field("max_size", size("1k", "1t"), "A limit on the download's size. Default: 1g.")
            .prints(InstallSpec::maxSize);

    static final KeySet<ServiceSpec> KEYS = new KeySet<>("service", Runtimes.PROCESS);
    public static final Key<InstallSpec> INSTALL = KEYS.key(
                    "install",
                    new ValueType<>(SchemaNode.BOOLEAN.or(SchemaNode.of(OPTION_KEYS)), InstallKeys::ofService))
            .doc("Downloads and verifies the service's program.")
            .restartsWhenPinChanges()
            .prints(spec -> OPTION_KEYS.print(spec.provisions().install()));

    private InstallKeys() {}

    private static Optional<InstallSpec> ofService(YamlField field, Section service) {
        if (field.node() instanceof YamlNode.Scalar scalar
                && Values.normalize(scalar.text()).matches("false|no|off")) {
            return Optional.empty();
        }
        Optional<String> program =
                service.get(ProcessKeys.COMMAND).flatMap(CommandLine::program).filter(name -> !name.contains("/"));
        return Optional.of(read(service.nested(field.fields(), OPTION_KEYS), program.orElse("")));
    }

    /** {@code defaultProgram} is empty if there is none. */
    static InstallSpec read(Section install, String defaultProgram) {
        String repository = install.orNull(GITHUB);
        InstallSpec.Release release = repository == null
                ? null
                : new InstallSpec.Release(repository, install.get(API).orElse(GITHUB_API));
        String version = install.orNull(VERSION);
        Map<String, String> files =
                install.get(install.has(GITHUB) ? ASSET : URL).orElse(Map.of());
        InstallSpec.Verification proof = new InstallSpec.Verification(
                install.get(SHA256).orElse(Map.of()),
                install.orNull(CHECKSUMS),
                install.orNull(SIGNATURE),
                install.orNull(CHECKSUMS_SIGNATURE),
                install.orNull(SIGNING_KEY));
        String token = install.orNull(TOKEN_SECRET);
        String program = install.get(PROGRAM).orElse(defaultProgram);
        ByteSize maxSize = install.get(MAX_SIZE).orElse(DEFAULT_MAX_SIZE);
        if (install.has(GITHUB)) {
            install.refuse(URL, "Give either url or github.");
        } else {
            List.of(ASSET, API).forEach(key -> install.refuse(key, "This requires github."));
        }
        if (install.finish()) {
            checkRequiredKeys(install, defaultProgram);
        }
        return new InstallSpec(release, version, files, proof, token, program, maxSize, null);
    }

    private static void checkRequiredKeys(Section install, String defaultProgram) {
        if (install.has(GITHUB)) {
            install.require(VERSION);
            install.require(ASSET);
        } else if (!install.has(URL)) {
            install.error("Give url, or github with version and asset.");
        }
        if (install.has(SHA256) == install.has(CHECKSUMS)) {
            install.error(
                    "Reeve verifies every download. Give either sha256, or checksums to name the file that has it.");
        }
        if (defaultProgram.isEmpty() && !install.has(PROGRAM)) {
            install.error("'program' is missing, and the command does not begin with a program's plain name.");
        }
        if (install.has(SIGNING_KEY) != (install.has(SIGNATURE) || install.has(CHECKSUMS_SIGNATURE))) {
            install.error("'key' and a signature go together: signature, or checksums_signature.");
        }
        if (!install.has(CHECKSUMS)) {
            install.refuse(CHECKSUMS_SIGNATURE, "This requires checksums.");
        }
    }

    /** One value for all machines, or a mapping with one for each architecture. */
    private static ValueType<Map<String, String>> byArchitecture(
            String name, BiFunction<String, Section, String> parser) {
        KeySet<Void> keys = new KeySet<>(name);
        ValueType<String> type = text((text, mapping) -> parser.apply(text, mapping.parent()));
        List<Key<String>> architectures = ARCHITECTURES.stream()
                .map(each -> keys.unprintedField(each, type, "For " + each + " machines."))
                .toList();
        return text(parser).map(value -> Map.of(InstallSpec.ANY, value)).orMapping(keys, mapping -> {
            Map<String, String> values = new TreeMap<>();
            architectures.forEach(key -> mapping.get(key).ifPresent(value -> values.put(key.name(), value)));
            if (mapping.finish() && mapping.fields().names().isEmpty()) {
                mapping.error("Name at least one architecture.");
            }
            return Optional.of(values);
        });
    }

    private static @Nullable Object print(Map<String, String> byArchitecture) {
        return byArchitecture.containsKey(InstallSpec.ANY) ? byArchitecture.get(InstallSpec.ANY) : byArchitecture;
    }
}
