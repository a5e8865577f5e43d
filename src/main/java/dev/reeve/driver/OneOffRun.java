package dev.reeve.driver;

import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.Map;

/**
 * A copy of an instance, for one command.
 *
 * @param sharesData whether it gets the instance's data, and not an empty directory that goes with it
 */
public record OneOffRun(InstanceId id, ServiceSpec spec, Map<String, SecretValue> secrets, boolean sharesData) {}
