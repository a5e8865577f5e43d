package dev.reeve.manifest;

import static java.util.stream.Collectors.joining;

import dev.reeve.base.json.Json;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A random project that uses variables in every way that Compose has, with the command line and shell to read it in.
 * There are few names, so that its sources often compete for one. It avoids the differences that docs/reference/compose.md lists.
 */
final class GeneratedProject {
    static final List<String> NAMES = List.of("A", "B", "C", "D", "e_1", "F");
    private static final List<String> WORDS = List.of(
            "x", "y", "z", "1", " ", "  ", "\t", "\u00A0", "=", ":", "-", "+", "?", "#", " #", "\t#", "/", "$$", "$ ",
            "$1", "{", "}", "{}", "{a}", "{{.x}}", "\\n", "\\t", "\\\\", "\\$", "\\x", "\\0101", "\\012", "`");

    /** By their paths from the project's directory. */
    final Map<String, String> files = new TreeMap<>();

    final Map<String, String> shell = new TreeMap<>();
    final List<String> named = new ArrayList<>();
    final List<String> envFiles = new ArrayList<>();
    final String directory;

    private final SplittableRandom random;

    /** Most projects have no deliberate mistake, since one hides all their values. */
    private final boolean careless;

    GeneratedProject(long seed) {
        random = new SplittableRandom(seed);
        careless = oneIn(4);
        directory = oneIn(5) ? "sub" : ".";
        NAMES.stream()
                .filter(_ -> oneIn(4))
                .forEach(name -> shell.put(name, oneIn(3) ? "" : "shell" + words().replaceAll("\\P{ASCII}", "")));
        for (String file : List.of("a.env", "b.env", "one.env", "two.env", "base/a.env", "part/a.env", "part/b.env")) {
            files.put(file, envFile(this::assignment));
        }
        Stream.of(".env", "sub/.env", "part/.env", "base/.env", "part/inner/.env")
                .filter(_ -> !oneIn(4))
                .forEach(file -> files.put(file, envFile(this::assignment)));
        files.put("raw.env", envFile(this::rawLine));
        files.put("sub/empty", "");
        manifests();
        commandLine();
    }

    private void manifests() {
        List<String> own = List.of("a.env", "b.env", "./a.env");
        Map<String, Object> web = service(own);
        if (oneIn(3)) {
            web.put(
                    "extends",
                    pick(
                            "worker",
                            Map.of("file", "base/base.yaml", "service", "base"),
                            Map.of("file", "beside.yaml", "service", "base")));
        }
        Map<String, Object> debug = service(own);
        debug.put("profiles", List.of("debug"));
        Map<String, Object> top = services(Map.of("web", web, "worker", service(own), "debug", debug));
        Map<String, Object> override = new TreeMap<>(Map.of("web", service(own)));
        if (oneIn(4)) {
            top.put("name", pick("Store", "${COMPOSE_PROJECT_NAME:-store}", "s${UNSET:-1}"));
        }
        if (oneIn(2)) {
            top.put("include", List.of(include()));
            if (oneIn(3)) {
                override.put("db", service(own));
            }
        }
        files.put("compose.yaml", yaml(top));
        files.put(oneIn(3) ? "compose.override.yaml" : "prod.yaml", yaml(services(override)));
        files.putIfAbsent("prod.yaml", yaml(services(Map.of("worker", service(own)))));
        files.put("beside.yaml", yaml(services(Map.of("base", service(own)))));
        files.put("base/base.yaml", yaml(services(Map.of("base", service(List.of("a.env", "../b.env"))))));
        Map<String, Object> part = services(Map.of("db", service(List.of("a.env", "b.env"))));
        if (oneIn(3)) {
            part.put("include", List.of("inner/compose.yaml"));
        }
        files.put("part/compose.yaml", yaml(part));
        files.put("part/more.yaml", yaml(services(Map.of("db", service(List.of("a.env", "b.env"))))));
        files.put("part/inner/compose.yaml", yaml(services(Map.of("cache", service(List.of("../a.env"))))));
    }

    private Object include() {
        return pick(
                "part/compose.yaml",
                Map.of("path", List.of("part/compose.yaml", "part/more.yaml")),
                Map.of("path", "part/compose.yaml", "env_file", "one.env"),
                Map.of("path", "part/compose.yaml", "env_file", List.of("part/b.env", "two.env")));
    }

    private void commandLine() {
        String up = directory.equals(".") ? "" : "../";
        switch (random.nextInt(8)) {
            case 0 -> named.add(up + "compose.yaml");
            case 1 -> named.addAll(List.of(up + "compose.yaml", up + "prod.yaml"));
            case 2 -> setting("COMPOSE_FILE", up + "compose.yaml:" + up + "prod.yaml");
            case 3 -> {
                String separator = pick(",", ";", "|");
                shell.put("COMPOSE_PATH_SEPARATOR", separator);
                setting("COMPOSE_FILE", up + "compose.yaml" + separator + up + "prod.yaml");
            }
            default -> {}
        }
        if (oneIn(5)) {
            some(1, 2, () -> up + pick("one.env", "two.env", mistake("absent.env", "a.env")))
                    .forEach(envFiles::add);
        }
        if (oneIn(8)) {
            shell.put("COMPOSE_ENV_FILES", pick(up + "one.env", up + "two.env,," + up + "one.env", ""));
        }
        if (oneIn(8)) {
            shell.put("COMPOSE_DISABLE_ENV_FILE", pick("1", "true", "0", "False", mistake("yes", "T")));
        }
        if (oneIn(3)) {
            setting("COMPOSE_PROFILES", pick("debug", "other, debug", "other", "*"));
        }
        if (oneIn(4)) {
            setting("COMPOSE_PROJECT_NAME", pick("given", "", mistake("Not.Valid", "a-b")));
        }
    }

    private void setting(String name, String value) {
        String place = pick("", "", directory.equals(".") ? ".env" : "sub/.env", "one.env");
        if (place.isEmpty()) {
            shell.put(name, value);
        } else {
            files.merge(place, name + "=" + value + "\n", (text, line) -> text + "\n" + line);
        }
    }

    private static Map<String, Object> services(Map<String, ?> services) {
        return new LinkedHashMap<>(Map.of("services", new TreeMap<>(services)));
    }

    private Map<String, Object> service(List<String> paths) {
        Map<String, Object> service = new LinkedHashMap<>(Map.of("image", "box"));
        if (!oneIn(4)) {
            service.put("environment", variables());
        }
        if (oneIn(3)) {
            service.put("build", new TreeMap<>(Map.of("context", ".", "args", variables())));
        }
        if (!oneIn(3)) {
            service.put(
                    "env_file",
                    oneIn(4)
                            ? pick(paths)
                            : some(1, 3, () -> envFileEntry(paths)).toList());
        }
        return service;
    }

    private Object envFileEntry(List<String> paths) {
        return switch (random.nextInt(8)) {
            case 0 ->
                Map.of(
                        "path",
                        "absent.env",
                        "required",
                        this.<Object>pick(false, "${UNSET:-false}", mistake("true", "false")));
            case 1 -> Map.of("path", pick(paths), "required", random.nextBoolean());
            case 2 -> paths.contains("./a.env") ? Map.of("path", "raw.env", "format", "raw") : pick(paths);
            case 3 -> "${UNSET:-" + pick(paths) + "}";
            default -> pick(paths);
        };
    }

    private Object variables() {
        if (oneIn(2)) {
            // No item repeats one that it has overridden, since Compose drops such an item when it merges lists.
            return some(0, 4, this::name).distinct().toList().stream()
                    .flatMap(name -> oneIn(8)
                            ? Stream.of(name + "=" + random.nextInt(), name + "=" + random.nextInt())
                            : Stream.of(name + (oneIn(3) ? "" : mistake(" =", "=") + template(0))))
                    .toList();
        }
        Map<String, Object> mapping = new TreeMap<>();
        some(0, 4, this::name)
                .toList()
                .forEach(name ->
                        mapping.put(name, oneIn(3) ? null : oneIn(8) ? this.<Object>pick(7, true, 1.5) : template(0)));
        return mapping;
    }

    /** JSON is YAML. One key to a line, so that line endings matter. */
    private String yaml(Map<String, Object> top) {
        return saved(top.entrySet().stream()
                .map(entry -> entry.getKey() + ": " + Json.write(entry.getValue()) + "\n")
                .collect(joining()));
    }

    private String saved(String text) {
        return (oneIn(8) ? "\uFEFF" : "") + (oneIn(5) ? text.replace("\n", "\r\n") : text);
    }

    private String envFile(Supplier<String> line) {
        String lines = some(0, 5, () -> oneIn(6) ? pick("", " \t", "# it's ${", "\u00A0#") : line.get())
                .map(text -> text + "\n")
                .collect(joining());
        return saved(lines + (oneIn(4) ? name() + "=unended" : ""));
    }

    private String rawLine() {
        return pick("", "", " ", mistake("export ", "\t"))
                + pick(name(), name(), "a:b", "$A")
                + (oneIn(4) ? "" : mistake(" =", "=") + pick("", "\"", "'") + words() + pick("", "$A", "${"));
    }

    private String assignment() {
        String name = pick("", "", "", "", "export ", " ", "export\t ")
                + (oneIn(12)
                        ? pick("a.b", "a-b", "1a", "é[0]", "exported", mistake("a b", "A"), mistake("a/b", "B"))
                        : name());
        if (oneIn(6)) {
            return name + pick("", "", " ", mistake(" # comment", "\t"));
        }
        String value = switch (random.nextInt(5)) {
            case 0 -> "'" + quotable("'") + mistake("", "'") + afterQuote();
            case 1, 2 -> "\"" + quotable("\"") + "\"" + afterQuote();
            default -> template(0) + pick("", "", " ", " # comment", "a'b\"");
        };
        return name + pick("=", "=", "=", "=", " = ", ": ", ":", "=\t", "\u00A0=\u00A0") + value;
    }

    private String quotable(String quote) {
        return some(0, 2, () -> oneIn(3) ? pick("\n", "\\" + quote, quote.equals("'") ? "\"" : "'") : template(0))
                .collect(joining());
    }

    private String afterQuote() {
        return oneIn(3) ? pick(" ", " # comment", "#comment", " B", "C=next", mistake("!", "\t")) : "";
    }

    private String template(int depth) {
        return some(0, 3, () -> oneIn(2) ? word() : variable(depth)).collect(joining());
    }

    private String variable(int depth) {
        String name = oneIn(20) ? pick("COMPOSE_PROJECT_NAME", "PWD", "UNSET") : name();
        return switch (random.nextInt(depth < 2 ? 5 : 2)) {
            case 0 -> "$" + name;
            case 1 -> mistake(pick("${", "${}", "${1}", "${A B}", "${A:1}", "${A/x/y}", "${A:-\n}"), "${" + name + "}");
            default -> "${" + name + mistake(pick(":?", "?"), pick(":-", "-", ":+", "+")) + template(depth + 1) + "}";
        };
    }

    private String words() {
        return some(0, 2, this::word).collect(joining());
    }

    private String word() {
        String word = oneIn(12) ? pick("é", "😀") : pick(WORDS);
        return word.contains("{") && !careless && !oneIn(4) ? "w" : word;
    }

    private String name() {
        return pick(NAMES);
    }

    private String mistake(String wrong, String right) {
        return careless && oneIn(25) ? wrong : right;
    }

    private <T> Stream<T> some(int least, int most, Supplier<T> maker) {
        return Stream.generate(maker).limit(random.nextInt(least, most + 1));
    }

    @SafeVarargs
    private <T> T pick(T... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private String pick(List<String> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private boolean oneIn(int count) {
        return random.nextInt(count) == 0;
    }

    @Override
    public String toString() {
        return "in " + directory + ", with files " + named + ", env files " + envFiles + " and the shell "
                + Json.write(shell)
                + files.entrySet().stream()
                        .map(file -> "\n--- " + file.getKey() + "\n"
                                + file.getValue().replace("\r", "<CR>"))
                        .collect(joining());
    }
}
