package dev.reeve.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.web.HttpExchange;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Values;
import java.util.Base64;

/** Checks the method and the token of a request to a server. */
final class RequestChecks {
    private RequestChecks() {}

    /** HEAD counts as GET, and neither may have a body. */
    static void expectMethod(HttpExchange exchange, String method) {
        if (!exchange.method().replace("HEAD", "GET").equals(method)) {
            exchange.setHeader("Allow", method);
            throw new RefusedException(ErrorCode.WRONG_METHOD, "This route takes only " + method + ".");
        }
        if (method.equals("GET") && exchange.hasBody()) {
            throw new RefusedException(ErrorCode.TOO_LARGE, "This route takes no body.");
        }
    }

    /** Returns the bearer token, or the basic password, which is how git sends a token. */
    static String token(HttpExchange exchange) {
        String[] parts = exchange.header("Authorization").split(" +", 2);
        if (parts.length == 2 && Values.normalize(parts[0]).equals("bearer")) {
            return parts[1].strip();
        }
        try {
            if (parts.length == 2 && Values.normalize(parts[0]).equals("basic")) {
                return new String(Base64.getDecoder().decode(parts[1].strip()), UTF_8).replaceFirst("^[^:]*:", "");
            }
        } catch (IllegalArgumentException malformed) {
            return "";
        }
        throw new RefusedException(
                ErrorCode.NO_TOKEN, "This needs a token from `reeve token`, as 'Authorization: Bearer TOKEN'.");
    }
}
