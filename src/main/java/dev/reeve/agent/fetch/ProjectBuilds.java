package dev.reeve.agent.fetch;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.host.image.BuildGraph;
import dev.reeve.host.image.ImageSession;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The builds of one {@code up}, each after the images that it is built from. */
final class ProjectBuilds {
    private final Project project;
    private final ImageSession session;
    private final ProgressRelay relay;
    private final Map<String, List<String>> selected = new LinkedHashMap<>();
    private final Map<String, ImageSource> sources = new LinkedHashMap<>();
    private final Map<ImageSource, ImageSession.ResolvedImage> ready = new HashMap<>();
    private final BuildGraph graph;
    private final List<String> order;

    /** Refuses a cycle. */
    ProjectBuilds(Project project, ImageSession session, ProgressRelay relay) {
        this.project = project;
        this.session = session;
        this.relay = relay;
        for (ServiceSpec spec : project.services()) {
            selected.put(spec.name(), spec.dependencyNames());
            if (spec.usesImage() && spec.requireContainer().image().build() != null) {
                sources.put(spec.name(), spec.requireContainer().image());
            }
        }
        sources.putAll(project.otherBuilds());
        graph = new BuildGraph(sources, selected.keySet());
        try {
            order = graph.order(selected);
        } catch (InvalidValueException cycle) {
            throw ImageResolver.refusal(requireNonNull(cycle.getMessage()));
        }
    }

    /** See {@link dev.reeve.host.image.StoredImage.Name}. */
    static @Nullable String builtFor(String project, String service, ImageSource source) {
        return source.build() != null && source.reference().equals(ImageSource.defaultName(project, service))
                ? project + "/" + service
                : null;
    }

    /** Returns the images of the services that were asked for, and of their bases. */
    Map<ImageSource, ImageSession.ResolvedImage> run() throws InterruptedException {
        for (String service : order) {
            obtain(service, selected.containsKey(service));
        }
        return ready;
    }

    /** A base that will not run is updated if it exists. Otherwise it is built only when another build needs it. */
    private void obtain(String service, boolean isNeeded) throws InterruptedException {
        ImageSource source = requireNonNull(sources.get(service));
        String builtFor = builtFor(project.name(), service, source);
        try {
            if (ready.containsKey(source)
                    || (!isNeeded && session.lookUp(source, builtFor).isEmpty())) {
                return;
            }
            if (session.wouldBuild(source, builtFor, basesOf(service))) {
                for (String base : graph.basesOf(service).values()) {
                    obtain(base, true);
                }
            }
            ready.put(source, session.obtain(source, builtFor, basesOf(service), relay.listener(service)));
        } catch (IOException | InvalidValueException failure) {
            throw ImageResolver.refusal(service, source, failure);
        }
    }

    private Map<String, ImageSession.ResolvedImage> basesOf(String service) {
        Map<String, ImageSession.ResolvedImage> bases = new TreeMap<>();
        graph.basesOf(service)
                .forEach((name, base) ->
                        Optional.ofNullable(ready.get(sources.get(base))).ifPresent(image -> bases.put(name, image)));
        return bases;
    }
}
