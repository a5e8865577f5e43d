/** What end-to-end and in-process tests share: a machine to run commands on, and those commands' results. */
package dev.reeve.testing;
