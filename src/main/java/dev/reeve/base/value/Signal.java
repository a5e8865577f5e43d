package dev.reeve.base.value;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.reeve.base.error.InvalidValueException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A Linux signal, numbered as on x86, Arm and RISC-V. */
public record Signal(@JsonValue int number) {
    public static final Signal KILL = new Signal(9);
    public static final Signal TERM = new Signal(15);
    public static final Signal CONT = new Signal(18);

    private static final int FIRST_REAL_TIME = 34;
    private static final int LAST = 64;
    private static final Pattern REAL_TIME = Pattern.compile("SIGRT(?:MIN(\\+\\d\\d?)?|MAX(-\\d\\d?)?)");
    private static final List<String> NAMES = Stream.of(
                    "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT",
                    "CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS")
            .flatMap(names -> Arrays.stream(names.split(" ", -1)))
            .map(name -> "SIG" + name)
            .toList();

    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public Signal {}

    /** Reads {@code SIGTERM}, {@code term}, {@code 15} or {@code SIGRTMIN+3}. */
    public static Signal parse(String text) {
        String upper = text.strip().toUpperCase(Locale.ROOT);
        if (upper.matches("\\d+")) {
            return new Signal(Values.integer(upper, 1, LAST));
        }
        String name = upper.startsWith("SIG") ? upper : "SIG" + upper;
        if (NAMES.contains(name)) {
            return new Signal(NAMES.indexOf(name) + 1);
        }
        Matcher realTime = REAL_TIME.matcher(name);
        if (realTime.matches()) {
            boolean fromFirst = name.startsWith("SIGRTMIN");
            int offset = Integer.parseInt(requireNonNullElse(realTime.group(fromFirst ? 1 : 2), "0"));
            int number = (fromFirst ? FIRST_REAL_TIME : LAST) + offset;
            if (number >= FIRST_REAL_TIME && number <= LAST) {
                return new Signal(number);
            }
        }
        throw new InvalidValueException(Values.quote(text) + " is not a signal." + Spelling.hint(name, NAMES));
    }

    @Override
    public String toString() {
        if (number >= FIRST_REAL_TIME) {
            return "SIGRTMIN+" + (number - FIRST_REAL_TIME);
        }
        return number >= 1 && number <= NAMES.size() ? NAMES.get(number - 1) : Integer.toString(number);
    }
}
