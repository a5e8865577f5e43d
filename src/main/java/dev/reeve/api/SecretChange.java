package dev.reeve.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;

/** The result of setting a secret. */
public record SecretChange(
        String name,
        long version,

        @JsonPropertyDescription("False if the latest version already had this value.")
        boolean changed,

        boolean ok,

        @JsonPropertyDescription("One for each project in which a service took the version.")
        List<ChangeResult> outcomes) {}
