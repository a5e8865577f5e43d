package dev.reeve.manifest.schema;

import dev.reeve.manifest.CatalogUse;
import dev.reeve.manifest.sources.ManifestSources;
import org.jspecify.annotations.Nullable;

/**
 * What a key's parser can use besides the YAML.
 *
 * @param runtime the runtime that the caller chose for all services with an image, or null
 * @param service the name of the service that is being read; empty outside a service
 * @param selected whether the service is to run. Only then must its files, secrets and user exist
 * @param use what the service took from the catalogue
 */
public record ReadContext(
        String project,
        ManifestSources sources,
        @Nullable String runtime,
        String service,
        boolean selected,
        boolean usesImage,
        @Nullable CatalogUse use,
        DeclaredKeys declared) {

    public ReadContext(String project, ManifestSources sources, @Nullable String runtime) {
        this(project, sources, runtime, "", true, false, null, new DeclaredKeys(true));
    }

    public ReadContext forService(String name, boolean isSelected, boolean hasImage, @Nullable CatalogUse entry) {
        return new ReadContext(project, sources, runtime, name, isSelected, hasImage, entry, new DeclaredKeys(false));
    }

    public ReadContext asSelected() {
        return new ReadContext(project, sources, runtime, service, true, usesImage, use, declared);
    }
}
