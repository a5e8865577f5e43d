/** What Reeve's HTTP servers share: Jetty's setup, the request type, GraphQL's transports and the dashboard's files. */
@NullMarked
package dev.reeve.api.web;

import org.jspecify.annotations.NullMarked;
