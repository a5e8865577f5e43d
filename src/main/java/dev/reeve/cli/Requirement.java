package dev.reeve.cli;

/** What a command needs before it can run. */
enum Requirement {
    /** It runs in the agent if there is one, and otherwise in its own process. */
    NOTHING,
    /** An agent of any build. An agent that was stopped is not started. */
    RUNNING_AGENT,
    /** An agent of this build, which is started if necessary. */
    CURRENT_AGENT,
    /** It never runs in the agent. */
    OWN_PROCESS
}
