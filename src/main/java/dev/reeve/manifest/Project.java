package dev.reeve.manifest;

import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.RoutingSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.Problem;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A valid project.
 *
 * @param manifest the first of its files, which owns the name
 * @param services the selected services and their dependencies
 * @param defined the name of every service in the files, selected or not
 * @param secrets the secrets that {@code services} use
 * @param uses by service, what it took from the catalogue
 * @param otherBuilds by service, the builds of unselected services, which selected ones may be built from
 * @param outline what all of the files define, and where
 */
public record Project(
        String name,
        Path manifest,
        List<ServiceSpec> services,
        Set<String> defined,
        Map<String, SecretSource> secrets,
        Map<String, CatalogUse> uses,
        RoutingSpec routing,
        List<Problem> warnings,
        Map<String, ImageSource> otherBuilds,
        ProjectOutline outline) {
    /** Creates a project from services that have no files on this machine. */
    public static Project of(String name, Path owner, List<ServiceSpec> services) {
        ProjectOutline outline = ProjectOutline.of(owner.toString(), services, "");
        Set<String> names = outline.services().keySet();
        return new Project(
                name, owner, services, names, Map.of(), Map.of(), RoutingSpec.NONE, List.of(), Map.of(), outline);
    }

    /** Returns a copy that also defines these services, so that {@code up} does not remove them. */
    public Project keeping(Collection<String> orphans) {
        Set<String> all = new HashSet<>(defined);
        all.addAll(orphans);
        return new Project(name, manifest, services, all, secrets, uses, routing, warnings, otherBuilds, outline);
    }

    public Project with(List<ServiceSpec> changed) {
        return new Project(name, manifest, changed, defined, secrets, uses, routing, warnings, otherBuilds, outline);
    }
}
