package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.YamlNode;
import java.util.Optional;

/** A spec's {@code repository}: which of its server's it is to run in, and at which branch, tag or commit. */
public record RepositoryUse(String repository, String ref) {
    /** The branch that the repository itself is on. */
    public static final String HEAD = "HEAD";

    private static final String KEY = "repository";

    /** Reads no other key of the spec, which may need the repository's files. Throws {@link InvalidManifestException}. */
    public static Optional<RepositoryUse> of(String name, byte[] spec) {
        return SettingsDocument.read(
                        name, spec, top -> read(top.fields("x-reeve")).or(() -> read(top)))
                .flatMap(found -> found);
    }

    static Optional<RepositoryUse> read(YamlFields top) {
        Optional<YamlField> field = top.field(KEY);
        if (field.isEmpty() || !(field.get().node() instanceof YamlNode.Mapping)) {
            return top.get(KEY, ServerNames::repository).map(name -> new RepositoryUse(name, HEAD));
        }
        YamlFields fields = field.get().fields();
        String ref = fields.get("ref", RepositoryUse::ref).orElse(HEAD);
        Optional<RepositoryUse> checkout =
                fields.require("name", ServerNames::repository).map(name -> new RepositoryUse(name, ref));
        fields.rejectUnknown();
        return checkout;
    }

    private static String ref(String text) {
        if (!text.matches("\\w[\\w./+-]{0,199}") || text.contains("..")) {
            throw new InvalidValueException(Values.quote(text) + " is not the name of a branch, a tag or a commit.");
        }
        return text;
    }
}
