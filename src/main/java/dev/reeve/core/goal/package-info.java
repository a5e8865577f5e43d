/**
 * The desired state of services: identifiers, goals, rollouts, and the plans that change them. Most of these records
 * are stored or sent as JSON.
 */
@NullMarked
package dev.reeve.core.goal;

import org.jspecify.annotations.NullMarked;
