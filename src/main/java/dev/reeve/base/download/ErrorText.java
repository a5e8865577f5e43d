package dev.reeve.base.download;

import dev.reeve.base.http.ClientResponse;
import dev.reeve.base.json.Json;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Extracts a server's error message, as one short line that is safe to print on a terminal. */
final class ErrorText {
    private static final int MAX_BODY_BYTES = 64 << 10;
    private static final int MAX_LENGTH = 400;
    private static final Pattern STORAGE_MESSAGE = Pattern.compile("<Message>([^<]*)</Message>");

    private ErrorText() {}

    /** Empty if the body has no message, or is a web page. If the server echoes the token, it is redacted. */
    static String of(ClientResponse response, RemoteFile source, UnaryOperator<String> redaction) {
        String body;
        try {
            body = response.text(MAX_BODY_BYTES).strip();
        } catch (IOException unread) {
            return "";
        }
        String text = body.startsWith("{")
                ? Json.readTree(body).map(ErrorText::fromJson).orElse("")
                : fromOther(body, response.header("Content-Type"));
        String token =
                source.headers().getOrDefault(RemoteFile.AUTHORIZATION, "").replaceFirst("^\\S+ ", "");
        return printable(redaction.apply(token.isEmpty() ? text : text.replace(token, "***")));
    }

    /** A registry's {@code errors}, or else the fields that token servers and GitHub use. */
    private static String fromJson(JsonNode document) {
        String errors = document.path("errors")
                .valueStream()
                .map(ErrorText::describe)
                .filter(text -> !text.isEmpty())
                .distinct()
                .collect(Collectors.joining("; "));
        return errors.isEmpty() ? describe(document) : errors;
    }

    private static String describe(JsonNode error) {
        return Stream.of("code", "error", "message", "error_description", "details", "detail")
                .map(error::path)
                .filter(JsonNode::isString)
                .map(JsonNode::asString)
                .filter(text -> !text.isBlank())
                .distinct()
                .collect(Collectors.joining(": "));
    }

    /** Object stores answer in XML. */
    private static String fromOther(String body, String type) {
        Matcher message = STORAGE_MESSAGE.matcher(body);
        if (message.find()) {
            return message.group(1);
        }
        boolean isPlainText = type.isEmpty() || Values.normalize(type).startsWith("text/plain");
        return isPlainText && !body.startsWith("<") ? body : "";
    }

    /** Removes escape sequences, control characters and changes of text direction. */
    static String printable(String text) {
        String line = text.replaceAll("\\e\\[[0-?]*[ -/]*[@-~]", "")
                .replaceAll("[\\s\\p{Z}]+", " ")
                .replaceAll("[\\p{Cc}\\p{Cf}]", "?")
                .strip();
        return line.codePointCount(0, line.length()) > MAX_LENGTH
                ? line.substring(0, line.offsetByCodePoints(0, MAX_LENGTH)) + "…"
                : line;
    }
}
