/** What an agent, a server and {@code reeve ui} all serve over HTTP: the routes of oversight, GraphQL and the dashboard. */
@NullMarked
package dev.reeve.api.web;

import org.jspecify.annotations.NullMarked;
