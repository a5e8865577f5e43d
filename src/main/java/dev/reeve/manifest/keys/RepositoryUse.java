package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.text;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.ServerNames;
import dev.reeve.manifest.YamlDocument;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.text.YamlFields;
import java.util.Optional;

/** The {@code repository} of a server's spec: the repository that it runs in, and the branch, tag or commit. */
public record RepositoryUse(String repository, String ref) {
    /** The branch that the repository has checked out. */
    public static final String HEAD = "HEAD";

    private static final KeySet<RepositoryUse> KEYS = new KeySet<>("repository");
    private static final Key<String> NAME =
            KEYS.unprintedField("name", text(ServerNames::repository), "The repository's name on the server.");
    private static final Key<String> REF =
            KEYS.unprintedField("ref", text(RepositoryUse::parseRef), "A branch, a tag or a commit.");

    static final KeySet<RepositoryUse> TOP_KEYS = new KeySet<>("manifest");
    public static final Key<RepositoryUse> REPOSITORY = TOP_KEYS.key(
                    "repository",
                    text(name -> new RepositoryUse(ServerNames.repository(name), HEAD))
                            .orMapping(KEYS, RepositoryUse::read))
            .doc("For a server's spec: the repository that it runs in.")
            .restartsWhenPinChanges()
            .notPrinted();

    /** Reads only this key, since the others may need the repository's files. Throws {@link InvalidManifestException}. */
    public static Optional<RepositoryUse> of(String name, byte[] spec) {
        return YamlDocument.read(
                        name, spec, top -> in(top.fields(KeySet.EXTENSION)).or(() -> in(top)))
                .flatMap(found -> found);
    }

    private static Optional<RepositoryUse> in(YamlFields top) {
        return Section.root(top, TOP_KEYS, null).get(REPOSITORY);
    }

    private static Optional<RepositoryUse> read(Section section) {
        String ref = section.get(REF).orElse(HEAD);
        return section.require(NAME).map(name -> new RepositoryUse(name, ref));
    }

    private static String parseRef(String text) {
        boolean valid = text.matches("\\w[\\w./+-]{0,199}") && !text.contains("..");
        return Values.require(valid, text, "is not the name of a branch, a tag or a commit.");
    }
}
