package dev.reeve.runtime;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.Map;

/**
 * A copy of an instance, for one command.
 *
 * @param sharesData whether it gets the instance's data, and not an empty folder that goes with it
 */
public record OneOff(InstanceId id, ServiceSpec spec, Map<String, SecretValue> secrets, boolean sharesData) {}
