/** The records that requests return, and the types that their callers share. The records' JSON is a public contract. */
@NullMarked
package dev.reeve.api;

import org.jspecify.annotations.NullMarked;
