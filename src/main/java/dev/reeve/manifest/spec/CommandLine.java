package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import java.util.List;

/** What to run: a script for the shell, or a program with its arguments. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
@JsonSubTypes({
    @JsonSubTypes.Type(value = CommandLine.Shell.class, name = "shell"),
    @JsonSubTypes.Type(value = CommandLine.Exec.class, name = "exec")
})
public sealed interface CommandLine {
    /** The vector for {@code execvp}. */
    List<String> arguments();

    record Exec(List<String> arguments) implements CommandLine {}

    record Shell(String script) implements CommandLine {
        @Override
        public List<String> arguments() {
            return List.of("/bin/sh", "-c", ShellScript.endingInExec(script));
        }
    }
}
