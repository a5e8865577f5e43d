/** Fetches and builds a project's images and programs, before any of its goals change. */
@NullMarked
package dev.reeve.agent.fetch;

import org.jspecify.annotations.NullMarked;
