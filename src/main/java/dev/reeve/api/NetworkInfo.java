package dev.reeve.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;

/** A container network on one machine. */
public record NetworkInfo(
        String name,
        @JsonPropertyDescription("bridge or macvlan.") String driver,
        String subnet,
        String gateway,
        boolean internal,

        @JsonPropertyDescription("Services, each as PROJECT/SERVICE.")
        List<String> members) {}
