/** What an agent offers: its operations, their wire records, and a client. The records' JSON is a public contract. */
@NullMarked
package dev.reeve.api;

import org.jspecify.annotations.NullMarked;
