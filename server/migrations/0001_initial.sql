-- Text that a user, a build or a board wrote may hold NUL, which `text` and `jsonb` refuse. So files
-- are `bytea`, and messages are JSON kept as `text`, in the form in which the API sends them.

create function epoch_ms(moment timestamptz) returns bigint
    language sql stable strict
    return (extract(epoch from moment) * 1000)::bigint;

-- One row, which tells this database from others.
create table installation (id uuid primary key);
insert into installation values (gen_random_uuid());

-- A transaction that changes more than one of a workspace's projects, builds and boards locks this
-- row first, which rules out deadlocks between them.
create table workspaces (
    id uuid primary key default gen_random_uuid(),
    created_at timestamptz not null default now()
);

-- A guest has no name and no password.
create table accounts (
    id uuid primary key default gen_random_uuid(),
    workspace_id uuid not null unique references workspaces on delete cascade,
    name text,
    name_key text unique,
    password_hash text,
    check (num_nulls(name, name_key, password_hash) in (0, 3))
);

-- Sessions and API tokens. Only a token has a name.
create table credentials (
    id uuid primary key default gen_random_uuid(),
    account_id uuid not null references accounts on delete cascade,
    secret_hash bytea not null unique,
    token_name text,
    created_at timestamptz not null default now(),
    used_at timestamptz
);
create index on credentials (account_id);

create table throttles (
    key text primary key,
    attempts integer not null,
    resets_at timestamptz not null
);

create table projects (
    id uuid primary key default gen_random_uuid(),
    workspace_id uuid not null references workspaces on delete cascade,
    name text not null,
    template text,
    version integer not null,
    updated_at timestamptz not null default now()
);
create index on projects (workspace_id);

create table versions (
    project_id uuid not null references projects on delete cascade,
    number integer not null,
    -- Of all the version's files.
    digest text not null,
    -- Of the save that made it, by which a repeated save is known.
    save_digest bytea,
    saved_bytes integer not null,
    created_at timestamptz not null default now(),
    primary key (project_id, number)
);

-- A file's text from version `since` up to, but not in, version `until`.
create table files (
    project_id uuid not null references projects on delete cascade,
    path text not null,
    since integer not null,
    until integer,
    content bytea not null,
    primary key (project_id, path, since)
);

create table conflicts (
    id uuid primary key default gen_random_uuid(),
    project_id uuid not null references projects on delete cascade,
    save_digest bytea not null,
    base_version integer not null,
    paths text[] not null,
    changes text not null,
    created_at timestamptz not null default now(),
    unique (project_id, save_digest)
);

-- What the object store holds, by SHA-256.
create table artifacts (
    digest text primary key,
    stored_at timestamptz not null default now()
);

create table runners (
    id uuid primary key,
    toolchain text not null,
    created_at timestamptz not null default now(),
    seen_at timestamptz not null default now()
);

-- A claim is held for 20 seconds, and marks its runner as seen when it starts.
create view online_runners as select * from runners where seen_at > now() - interval '25 seconds';

-- Builds are also the queue and, once they have succeeded, the cache.
create table builds (
    id uuid primary key default gen_random_uuid(),
    project_id uuid not null references projects on delete cascade,
    account_id uuid not null references accounts on delete cascade,
    version integer not null,
    digest text not null,
    run boolean not null,
    state text not null default 'queued' check (state in ('queued', 'running', 'succeeded', 'ended')),
    -- The `BuildStatus` of a finished build.
    result text check ((result is null) = (state in ('queued', 'running'))),
    toolchain text,
    firmware text references artifacts,
    lease uuid unique check ((lease is not null) = (state = 'running')),
    lease_expires_at timestamptz,
    runner_id uuid,
    lost_leases integer not null default 0,
    -- The last cursor in `build_output`, and the one after which this attempt's output starts.
    output_cursor bigint not null default 0,
    output_start bigint not null default 0,
    output_items bigint not null default 0,
    output_bytes bigint not null default 0,
    created_at timestamptz not null default clock_timestamp(),
    -- When the build was asked for, or when its account's last turn ended if that is later.
    waiting_since timestamptz not null default clock_timestamp()
);
create index on builds (project_id, created_at);
create index on builds (account_id);
create index on builds (firmware);
create index on builds (state) where state in ('queued', 'running');
create index on builds (digest, toolchain) where state = 'succeeded';

-- Accounts take turns, and each has at most one build running. `ready` builds may start now.
create view build_queue as
select id, turn = 1 as ready, row_number() over (order by turn, waiting_since, created_at) as position
from (
    select id, state, waiting_since, created_at,
        row_number() over (partition by account_id order by state = 'queued', created_at) as turn
    from builds
    where state in ('queued', 'running')
) as unfinished
where state = 'queued';

-- `BuildUpdate`s.
create table build_output (
    build_id uuid not null references builds on delete cascade,
    cursor bigint not null,
    body text not null,
    primary key (build_id, cursor)
);

create table agents (
    id uuid primary key,
    -- The one connection that speaks for the agent, if any.
    connection uuid,
    seen_at timestamptz not null default now()
);

create table boards (
    id uuid primary key default gen_random_uuid(),
    project_id uuid not null unique references projects on delete cascade,
    state text not null default 'stopped' check (state in ('stopped', 'starting', 'running', 'failed')),
    active boolean not null generated always as (state in ('starting', 'running')) stored,
    reason text,
    run_id uuid unique,
    build_id uuid references builds on delete set null,
    board_type text,
    agent_id uuid,
    started_at timestamptz,
    watched_at timestamptz,
    -- The run's last stored trace batch, and the board time that it reached.
    batch bigint not null default 0,
    board_time_us bigint not null default 0,
    -- The last cursor in `board_updates`, and that of the status which opened the run.
    cursor bigint not null default 0,
    run_cursor bigint not null default 0,
    -- When the last update was added, or null once there is nothing more to trim.
    appended_at timestamptz
);
create index on boards (build_id);
create index on boards (agent_id) where active;

-- `BoardUpdate`s. A board's cursors are consecutive, so a hole shows that rows were trimmed.
create table board_updates (
    board_id uuid not null references boards on delete cascade,
    cursor bigint not null,
    lane text not null check (lane in ('status', 'story', 'samples')),
    created_at timestamptz not null default now(),
    body text not null,
    primary key (board_id, cursor)
);

-- The default compression is too slow for a trace, and not every Postgres is built with LZ4.
do $$
begin
    alter table board_updates alter body set compression lz4;
exception when feature_not_supported then
    alter table board_updates alter body set storage external;
end
$$;
