//! The service's limits. Those on a project's files are in `tussock-project`.

/// Characters in the name of an account, a project or a token.
pub const NAME_CHARACTERS: usize = 100;
/// The fewest characters in a password.
pub const PASSWORD_MIN_CHARACTERS: usize = 8;
/// The most characters in a password.
pub const PASSWORD_MAX_CHARACTERS: usize = 256;
/// Wrong passwords for one name in five minutes.
pub const PASSWORD_ATTEMPTS: u32 = 10;
/// New guests, sign-ups and sign-ins from one network address, which may be a whole school's.
pub const ARRIVALS_PER_MINUTE: u32 = 2000;
/// Requests of one account to one server.
pub const REQUESTS_PER_10_SECONDS: u32 = 2000;
/// Changes of one account that a server works on at once. Further ones wait their turn.
pub const PARALLEL_CHANGES: usize = 4;
/// Streams that one account has open on one server.
pub const STREAMS: usize = 64;
/// API tokens of one account.
pub const TOKENS: usize = 50;
/// Projects that a workspace may create.
pub const PROJECTS: usize = 200;
/// Versions of a project that are kept, after thinning by age. Those that a build or a collection uses come on top.
pub const VERSIONS: usize = 500;
/// Bytes of changed files in a project's kept versions, and again in its conflicts.
pub const HISTORY_BYTES: usize = 64 << 20;
/// Refused saves that a project keeps until they are resolved.
pub const CONFLICTS: usize = 100;
/// Builds of a project that are kept.
pub const BUILDS: usize = 50;
/// Builds of one account that may wait or run, each for a different project.
pub const ACTIVE_BUILDS: usize = 8;
/// Bytes of logs and diagnostics that a build keeps.
pub const BUILD_OUTPUT_BYTES: usize = 4 << 20;
/// Bytes in a firmware's ELF file, with its debug information.
pub const FIRMWARE_BYTES: usize = 32 << 20;
/// Projects' virtual boards that one workspace runs at once. One more stops the one that was started first.
pub const RUNNING_BOARDS: usize = 3;
/// Bytes in one request's console input.
pub const CONSOLE_INPUT_BYTES: usize = 1024;
/// The highest frequency of a virtual board's signal generator.
pub const SIGNAL_HERTZ: u32 = 1_000_000;
/// Bytes of a run's logs and faults that are kept, and again of its summaries and timeline.
pub const TRACE_KEPT_BYTES: usize = 4 << 20;
/// Bytes of each that are kept for some seconds, for viewers that are behind.
pub const TRACE_BACKLOG_BYTES: usize = 64 << 20;
/// Days for which a board's events are kept.
pub const TRACE_DAYS: u32 = 7;
/// Deploys of a run that are kept, and so how far back a board can be rolled.
pub const DEPLOYS: usize = 20;
/// Signing keys that a workspace keeps. A board that trusts an older one must be flashed.
pub const SIGNING_KEYS: usize = 100;
/// Real boards that a workspace knows. Further ones are not listed until some are forgotten.
pub const REAL_BOARDS: usize = 10_000;
/// Probes and serial ports of one agent.
pub const PROBES: usize = 128;
/// The keys of a workspace's boards that have been flashed or downloaded, and have never called. The oldest go.
pub const UNUSED_BOARD_KEYS: usize = 10_000;
/// Paired agents of a workspace.
pub const PAIRINGS: usize = 1000;
/// How long a pairing code works.
pub const PAIRING_SECONDS: u32 = 600;
/// Pairing codes that one network address may try in a minute.
pub const PAIRING_ATTEMPTS: u32 = 60;
/// Organisations that one account is in.
pub const ORGANISATIONS: usize = 50;
/// Members of an organisation, with its open invitations.
pub const MEMBERS: usize = 1000;
/// Days for which an invitation works.
pub const INVITATION_DAYS: u32 = 7;
/// Entries that a workspace's audit log keeps. The oldest go.
pub const AUDIT_ENTRIES: usize = 100_000;
/// Virtual boards in a workspace's fleet.
pub const FLEET_VIRTUAL_BOARDS: usize = 25;
/// Tags of a board.
pub const TAGS: usize = 32;
/// Settings of a board.
pub const SETTINGS: usize = 32;
/// Bytes in a setting's name.
pub const SETTING_NAME_BYTES: usize = 32;
/// Bytes in a setting's value.
pub const SETTING_VALUE_BYTES: usize = 128;
/// Boards or targets in one page. Without `limit`, a page has 100.
pub const PAGE_ITEMS: u32 = 1000;
/// Releases of a workspace.
pub const RELEASES: usize = 2000;
/// Characters in a release's notes.
pub const NOTES_CHARACTERS: usize = 10_000;
/// Rollouts that a workspace keeps. The oldest that are over go.
pub const ROLLOUTS: usize = 200;
/// Waves that a rollout names.
pub const WAVES: usize = 20;
/// The longest soak time, and the longest silence that a gate allows.
pub const SOAK_SECONDS: u32 = 7 * 24 * 3600;
/// Orders that a board is sent for one change before the server gives up.
pub const UPDATE_ATTEMPTS: u32 = 5;
/// Groups of faults that are kept for one board. The least recent go.
pub const FAULT_GROUPS: usize = 20;
/// Days for which a fault is kept after it last happened.
pub const FAULT_DAYS: u32 = 30;
/// Bytes of trace a second that a fleet's board may send while nobody follows it. Then it waits.
pub const UNWATCHED_BYTES_PER_SECOND: u32 = 64 << 10;
/// Alerts that wait for a workspace's webhook. Further ones are dropped.
pub const WAITING_ALERTS: usize = 100;
/// Classes of a workspace.
pub const CLASSES: usize = 100;
/// Students of a class.
pub const STUDENTS: usize = 500;
/// Assignments of a class.
pub const ASSIGNMENTS: usize = 100;
/// Checks of an assignment.
pub const CHECKS: usize = 20;
/// Bytes in a check's scenario.
pub const CHECK_BYTES: usize = 32 << 10;
/// Seconds of board time that an assignment's checks take together.
pub const CHECK_SECONDS: u32 = 120;
/// Collections of an assignment.
pub const COLLECTIONS: usize = 20;
/// Bytes of files in a collection's zip.
pub const COLLECTION_BYTES: usize = 256 << 20;
/// Characters in a help request, or in the note with a fix.
pub const MESSAGE_CHARACTERS: usize = 500;
/// Hours for which a sign-in card's session lasts, unless the browser is closed before.
pub const CARD_SESSION_HOURS: u32 = 10;
