package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** A Linux capability. */
public record Capability(@JsonValue int number) {
    /** In the kernel's order. */
    private static final List<String> NAMES =
            List.of(("chown dac_override dac_read_search fowner fsetid kill setgid setuid setpcap linux_immutable "
                            + "net_bind_service net_broadcast net_admin net_raw ipc_lock ipc_owner sys_module sys_rawio "
                            + "sys_chroot sys_ptrace sys_pacct sys_admin sys_boot sys_nice sys_resource sys_time "
                            + "sys_tty_config mknod lease audit_write audit_control setfcap mac_override mac_admin syslog "
                            + "wake_alarm block_suspend audit_read perfmon bpf checkpoint_restore")
                    .split(" ", -1));

    public static final List<Capability> ALL =
            IntStream.range(0, NAMES.size()).mapToObj(Capability::new).toList();

    /** The default capabilities of a container, as in Docker. */
    public static final List<Capability> CONTAINER_DEFAULTS = Arrays.stream(
                    ("chown dac_override fowner fsetid kill setgid setuid setpcap net_bind_service net_raw sys_chroot mknod "
                                    + "audit_write setfcap")
                            .split(" ", -1))
            .map(Capability::parse)
            .toList();

    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public Capability {}

    /** Parses a name, with or without {@code CAP_}. */
    public static Capability parse(String text) {
        String name = Values.normalize(text).replaceFirst("^cap_", "");
        if (!NAMES.contains(name)) {
            throw new InvalidValueException(Values.quote(text) + " is not a capability." + Spelling.hint(name, NAMES));
        }
        return new Capability(NAMES.indexOf(name));
    }

    @Override
    public String toString() {
        return NAMES.get(number).toUpperCase(Locale.ROOT);
    }
}
