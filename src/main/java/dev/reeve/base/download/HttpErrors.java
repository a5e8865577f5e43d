package dev.reeve.base.download;

import static java.net.HttpURLConnection.HTTP_CLIENT_TIMEOUT;
import static java.net.HttpURLConnection.HTTP_FORBIDDEN;
import static java.net.HttpURLConnection.HTTP_INTERNAL_ERROR;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_NOT_IMPLEMENTED;
import static java.net.HttpURLConnection.HTTP_OK;
import static java.net.HttpURLConnection.HTTP_PARTIAL;
import static java.net.HttpURLConnection.HTTP_UNAUTHORIZED;

import dev.reeve.base.http.ClientResponse;
import dev.reeve.base.value.Durations;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Turns an error response into an exception that explains it, and that says whether to retry. */
record HttpErrors(Downloader.ErrorHints hints, DownloadEnvironment environment) {
    private static final int TOO_MANY_REQUESTS = 429;
    private static final Duration SHORTEST_WAIT = Duration.ofMillis(500);
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);
    private static final String SECONDS = "\\d{1,12}";

    /** Docker Hub's {@code 100;w=21600}, or a number alone. */
    private static final Pattern QUOTA = Pattern.compile("(\\d{1,12})(?:\\s*;\\s*w=(\\d{1,12}))?");

    void requireSuccess(RedirectingClient.Result result, RemoteFile requested) throws IOException {
        ClientResponse response = result.response();
        int status = response.status();
        if (status == HTTP_OK || status == HTTP_PARTIAL) {
            return;
        }
        String text = ErrorText.of(response, result.source(), environment::redact);
        String detail = text.isEmpty() ? "" : " (" + text + ")";
        boolean redirected = !result.source().origin().equals(requested.origin());
        String summary =
                "status " + status + (redirected ? " from " + result.source().host() : "") + detail;
        boolean loggedIn = hints.isLoggedIn().test(requested);
        String denial = summary + (loggedIn ? "; check " + hints.check() : "; it may need " + hints.login());
        if (status == HTTP_UNAUTHORIZED) {
            throw new UnauthorizedException(
                    "cannot get " + requested + ": " + denial, result.source(), result.challenges(), detail);
        }
        Optional<Duration> pause = requestedPause(response);
        if (status == TOO_MANY_REQUESTS || (status == HTTP_FORBIDDEN && pause.isPresent())) {
            throw rateLimit(response, summary, pause, loggedIn);
        }
        if (status >= HTTP_INTERNAL_ERROR || status == HTTP_CLIENT_TIMEOUT) {
            throw pause.isPresent() && isLong(pause.get())
                    ? permanent(response, summary + "; it asks to try again in " + Durations.formatRounded(pause.get()))
                    : new HttpStatusException(summary, status, status != HTTP_NOT_IMPLEMENTED, pause.orElse(null));
        }
        String message = switch (status) {
            case HTTP_FORBIDDEN -> redirected ? summary : denial;
            case HTTP_NOT_FOUND -> summary + "; check the name and the version";
            default -> summary;
        };
        throw permanent(response, message);
    }

    /** An exhausted quota without a reset time is assumed to last longer than any retry. */
    private HttpStatusException rateLimit(
            ClientResponse response, String summary, Optional<Duration> pause, boolean loggedIn) {
        boolean usedUp = pause.map(HttpErrors::isLong).orElse(isExhausted(response));
        String limit = quota(response);
        String raise = loggedIn ? "" : "; " + hints.login() + " may raise " + (usedUp ? "it" : "the limit");
        if (usedUp) {
            String wait = pause.map(time -> " for another " + Durations.formatRounded(time))
                    .orElse("");
            return permanent(response, summary + "; its rate limit" + limit + " is used up" + wait + raise);
        }
        String message = summary + "; rate limited" + (limit.isEmpty() ? "" : " at a limit" + limit);
        return new HttpStatusException(
                pause.isPresent() ? message : message + raise, response.status(), true, pause.orElse(null));
    }

    /** Like " of 100 requests in 6h"; empty if the server does not say. */
    private static String quota(ClientResponse response) {
        Matcher quota = QUOTA.matcher(rateHeader(response, "Limit"));
        if (!quota.lookingAt()) {
            return "";
        }
        String requests = " of " + quota.group(1) + " requests";
        return quota.group(2) == null
                ? requests
                : requests + " in " + Durations.formatRounded(Duration.ofSeconds(Long.parseLong(quota.group(2))));
    }

    private static boolean isExhausted(ClientResponse response) {
        return rateHeader(response, "Remaining").matches("0(\\D.*)?");
    }

    private static String rateHeader(ClientResponse response, String name) {
        String standard = response.header("RateLimit-" + name);
        return standard.isEmpty() ? response.header("X-RateLimit-" + name) : standard;
    }

    /** From {@code Retry-After}, in seconds or as a date, or from the time at which an exhausted quota is reset. */
    private static Optional<Duration> requestedPause(ClientResponse response) {
        Instant now = response.dateHeader("Date").orElseGet(Instant::now);
        String after = response.header("Retry-After");
        String reset = response.header("X-RateLimit-Reset");
        Optional<Instant> until = after.matches(SECONDS)
                ? Optional.of(now.plusSeconds(Long.parseLong(after)))
                : response.dateHeader("Retry-After");
        if (until.isEmpty() && isExhausted(response) && reset.matches(SECONDS)) {
            until = Optional.of(Instant.ofEpochSecond(Long.parseLong(reset)));
        }
        return until.map(time -> Duration.between(now, time))
                .map(pause -> pause.compareTo(SHORTEST_WAIT) < 0 ? SHORTEST_WAIT : pause);
    }

    private static boolean isLong(Duration pause) {
        return pause.compareTo(LONGEST_WAIT) > 0;
    }

    private static HttpStatusException permanent(ClientResponse response, String message) {
        return new HttpStatusException(message, response.status(), false, null);
    }
}
