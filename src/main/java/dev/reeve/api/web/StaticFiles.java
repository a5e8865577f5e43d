package dev.reeve.api.web;

import dev.reeve.base.archive.BundledFiles;
import java.io.IOException;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The dashboard's files. */
public final class StaticFiles {
    private static final Pattern FILE = Pattern.compile("/ui/([a-z-]+\\.(js|css|svg))");
    private static final Map<String, String> TYPES =
            Map.of("js", "text/javascript", "css", "text/css", "svg", "image/svg+xml");

    /** Forbids other origins, inline code, and turning text into markup. */
    private static final String POLICY =
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
                    + " base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

    private StaticFiles() {}

    public static boolean has(String path) {
        Matcher file = FILE.matcher(path);
        return path.equals("/") || (file.matches() && StaticFiles.class.getResource(file.group(1)) != null);
    }

    /** Call for every response that a browser may get. */
    public static void setSecurityHeaders(HttpExchange exchange) {
        exchange.setHeader("Content-Security-Policy", POLICY);
        exchange.setHeader("X-Content-Type-Options", "nosniff");
        exchange.setHeader("Referrer-Policy", "no-referrer");
        exchange.setHeader("Cross-Origin-Resource-Policy", "same-origin");
        exchange.setHeader("Cache-Control", "no-store");
    }

    public static void send(HttpExchange exchange) throws IOException {
        Matcher file = FILE.matcher(exchange.path());
        boolean index = !file.matches();
        String text = BundledFiles.read(StaticFiles.class, index ? "index.html" : file.group(1));
        exchange.answer(200, (index ? "text/html" : TYPES.get(file.group(2))) + "; charset=utf-8", text);
    }
}
