package dev.reeve.host.install;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.download.Downloader;
import dev.reeve.base.download.RemoteFile;
import dev.reeve.base.json.Json;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.InstallSpec;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import tools.jackson.databind.JsonNode;

/** A release, as GitHub's API describes it. */
record GitHubRelease(String tag, RemoteFile api, JsonNode assets) {
    /** Sends the cached ETag, so that an unchanged release does not count against the rate limit. */
    static GitHubRelease lookUp(
            InstallSpec install, Map<String, String> login, Downloader downloader, DownloadCache cache)
            throws IOException, InterruptedException {
        InstallSpec.Release release = requireNonNull(install.release());
        String version = requireNonNull(install.version());
        String which = version.equals(InstallSpec.LATEST) ? version : "tags/" + URLEncoder.encode(version, UTF_8);
        RemoteFile api = new RemoteFile(
                URI.create(release.api() + "/repos/" + release.repository() + "/releases/" + which), login);
        List<String> known = cache.read(api.toString());
        Downloader.Document answer = downloader.getDocument(
                api.withHeader("Accept", "application/vnd.github+json"), known.size() == 2 ? known.getFirst() : "");
        String text = answer.body()
                .map(body -> new String(body, UTF_8))
                .orElseGet(() -> known.isEmpty() ? "" : known.getLast());
        JsonNode described = Json.readTree(text).orElseThrow(() -> new IOException(api + " did not answer with JSON"));
        if (!described.path("tag_name").isString()) {
            throw new IOException(api + " did not answer with a release");
        }
        cache.write(api.toString(), List.of(answer.etag(), described.toString()));
        return new GitHubRelease(described.path("tag_name").asString(), api, described.path("assets"));
    }

    /** Locates an asset or a URL. The API has a rate limit, so only a token, which private assets need, selects it. */
    RemoteFile locate(String name) throws IOException {
        boolean hasToken = api.headers().containsKey(RemoteFile.AUTHORIZATION);
        String url = name.contains("://")
                ? name
                : asset(name).path(hasToken ? "url" : "browser_download_url").asString("");
        return api.withHeader("Accept", "application/octet-stream").resolve(url);
    }

    String listedSha256(String name) throws IOException {
        String digest = asset(name).path("digest").asString("");
        if (!digest.matches("sha256:[0-9a-f]{64}")) {
            throw new IOException("GitHub lists no SHA-256 for " + name + "; give one in install.sha256");
        }
        return digest.substring("sha256:".length());
    }

    private JsonNode asset(String name) throws IOException {
        Map<String, JsonNode> byName = new TreeMap<>();
        assets.forEach(asset -> byName.put(asset.path("name").asString(""), asset));
        JsonNode asset = byName.get(name);
        if (asset == null) {
            List<String> names = byName.keySet().stream()
                    .sorted(Comparator.comparing(other -> !other.contains("linux")))
                    .map(Values::quote)
                    .toList();
            throw new IOException("the release " + Values.quote(tag) + " has no asset " + Values.quote(name)
                    + "; it has " + (names.isEmpty() ? "none" : Values.listAbbreviated(names)));
        }
        return asset;
    }
}
