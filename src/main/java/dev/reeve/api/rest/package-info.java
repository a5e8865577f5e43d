/** The REST API: one table of routes, from which requests are dispatched and the OpenAPI document is generated, and its client. */
@NullMarked
package dev.reeve.api.rest;

import org.jspecify.annotations.NullMarked;
