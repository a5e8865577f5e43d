package dev.reeve.agent.handler;

import static java.util.stream.Collectors.toSet;

import dev.reeve.agent.fetch.ProgressRelay;
import dev.reeve.api.ImageInfo;
import dev.reeve.api.ImageOptions;
import dev.reeve.api.Progress;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.ImageRequest;
import dev.reeve.api.request.Reply;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.image.ImageSession;
import dev.reeve.host.image.LocalImages;
import dev.reeve.host.image.StoredImage;
import dev.reeve.manifest.spec.ImageReference;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers requests about this machine's images. {@code cleanedUp} receives a message for each image that was evicted. */
public record ImageOperations(LocalImages store, ResourceUsers users, Consumer<List<String>> cleanedUp) {
    private static final Logger LOG = LoggerFactory.getLogger(ImageOperations.class);

    private interface Import {
        List<StoredImage> run(ImageSession session, ProgressRelay relay) throws IOException, InterruptedException;
    }

    Reply answer(ImageRequest<?> request, CallContext call) throws IOException, InterruptedException {
        return switch (request) {
            case ImageRequest.ListImages list -> list.reply(store.list(users::ofImages));
            case ImageRequest.PullImage pull -> pull.reply(pull(pull, call));
            case ImageRequest.LoadImages load -> load.reply(load(load.path(), load.name(), call));
            case ImageRequest.RemoveImage remove -> remove.reply(store.remove(remove.nameOrId(), users::ofImages));
            case ImageRequest.PruneImages prune -> prune.reply(store.prune(users::ofImages, prune.alsoLocal()));
        };
    }

    private ImageInfo pull(ImageRequest.PullImage request, CallContext call) throws IOException, InterruptedException {
        ImageReference image = request.reference();
        Import pull = (session, relay) ->
                List.of(session.pull(image, request.platform(), relay.listener(image.toString(), "")));
        return add("pull " + image, request.environment(), call.progress(), pull)
                .getFirst();
    }

    private List<ImageInfo> load(@Nullable Path path, @Nullable ImageReference name, CallContext call)
            throws IOException, InterruptedException {
        Import load = (session, relay) -> path == null
                ? session.load(call.streams().in(), name, relay.listener(""))
                : session.load(path, name, relay.listener(""));
        return add("load " + (path == null ? "standard input" : path), Map.of(), call.progress(), load);
    }

    private List<ImageInfo> add(String what, Map<String, String> environment, Progress progress, Import work)
            throws IOException, InterruptedException {
        List<StoredImage> added = List.of();
        try (ImageSession session = store.openSession(ImageOptions.defaults(environment))) {
            ProgressRelay relay = new ProgressRelay(progress);
            added = relay.run(() -> work.run(session, relay));
        } catch (IOException failure) {
            throw new RefusedException(ErrorCode.UNAVAILABLE, "Cannot " + what + ": " + Errno.explain(failure) + ".");
        } finally {
            cleanUp(added.stream().map(StoredImage::id).collect(toSet()), progress);
        }
        List<LocalImages.Use> uses = users.ofImages();
        return added.stream().map(image -> LocalImages.describe(image, uses)).toList();
    }

    /** Keeps the images within their size limit, and removes what a failure left. It never evicts the ids in {@code spared}. */
    public void cleanUp(Set<String> spared, Progress progress) throws InterruptedException {
        try {
            List<String> evictions = store.evict(users::ofImages, spared).removed().stream()
                    .map(image -> "image " + image + " removed, to stay within images.max_size")
                    .toList();
            cleanedUp.accept(evictions);
            evictions.forEach(eviction -> progress.note("", eviction));
        } catch (IOException failure) {
            LOG.warn("cannot remove unused images: {}", Errno.explain(failure));
        }
    }

    /** An agent that died while it unpacked or built an image may have left a whole root file system. */
    public void cleanUpDrafts() {
        if (store.hasTempDirectories()) {
            Thread.startVirtualThread(Threads.untilInterrupted(() -> cleanUp(Set.of(), Progress.NONE)));
        }
    }
}
