-- A board with no project is in its workspace's fleet, and is virtual if it has no serial number.
-- A set of components is a JSON object of their hashes by name.
alter table boards
    drop constraint boards_check,
    add check (serial is null or project_id is null),
    add name text,
    add group_name text,
    add tags text[] not null default '{}',
    add settings jsonb not null default '{}',
    -- The last set that it reported while it was not on trial, and the one that rollouts have given it.
    add reported jsonb,
    add desired jsonb,
    add sync text not null default 'current' check (sync in ('current', 'behind', 'updating', 'failed')),
    add sync_message text,
    -- Whether something has changed that `sync` does not reflect yet.
    add is_due boolean not null default false,
    -- Until then only news from the board makes it worth looking at.
    add idle_until timestamptz not null default now(),
    -- Orders sent for the present difference.
    add attempts integer not null default 0,
    add heard_at timestamptz,
    add faulted_at timestamptz,
    -- When someone last looked at the fleet of this virtual board.
    add visited_at timestamptz,
    -- Bytes added to `board_updates` since they last made trimming worth while.
    add fresh_bytes integer not null default 0,
    -- Every summary updates a row, which is cheap while the new version fits on the same page.
    set (fillfactor = 70);
create index on boards (workspace_id) where is_due or sync in ('behind', 'updating');
create index on boards (identity) where identity is not null;
update boards set name = serial;

-- A board is offline after 15 s of silence.
create function is_online(state text, heard_at timestamptz) returns boolean
language sql stable
return state = 'running' and coalesce(heard_at > now() - interval '15 seconds', false);

-- Whether it is online through an agent that is still connected.
create function is_live(board boards) returns boolean
language sql stable
return is_online(board.state, board.heard_at)
    and exists (select from agents where id = board.agent_id and connection is not null);

-- For searching. The database may have no locale, and then `lower` knows only ASCII.
do $$
begin
    create function fold(words text) returns text language sql immutable return lower(words collate "und-x-icu");
exception when undefined_object then
    create function fold(words text) returns text language sql immutable return lower(words);
end
$$;

create view fleet_boards as
select *, is_online(state, heard_at) as is_online from boards where project_id is null;

-- An order of the fleet's has a set, and its `build_id` is that of the firmware under it.
alter table deploys
    add components jsonb,
    add settings bytea,
    -- The board started afresh before it had carried the order out.
    add was_interrupted boolean not null default false,
    add created_at timestamptz not null default now();

-- Releases and rollouts need these, so they are not trimmed.
alter table builds add is_kept boolean not null default false;

-- The loaded tasks and handlers of the builds that a fleet has had to do with.
create table packages (
    build_id uuid not null references builds on delete cascade,
    name text not null,
    hash text not null,
    is_handler boolean not null,
    bytes bytea not null,
    primary key (build_id, name)
);
create index on packages (hash);

create view workspace_packages as
select packages.*, workspace_id, builds.firmware, builds.created_at
from packages join builds on builds.id = build_id join projects on projects.id = project_id;

create table releases (
    id uuid primary key default gen_random_uuid(),
    workspace_id uuid not null references workspaces on delete cascade,
    build_id uuid not null references builds on delete cascade,
    name text not null,
    notes text not null,
    board_type text not null,
    created_by text not null,
    created_at timestamptz not null default clock_timestamp(),
    withdrawn_at timestamptz,
    unique (workspace_id, name)
);
create index on releases (build_id);

-- Rollouts and their targets change only under their workspace's lock.
create table rollouts (
    id uuid primary key default gen_random_uuid(),
    workspace_id uuid not null references workspaces on delete cascade,
    release_id uuid not null references releases on delete cascade,
    undoes uuid references rollouts on delete cascade,
    request uuid,
    components text[] not null,
    state text not null default 'running'
        check (state in ('running', 'paused', 'halted', 'completed', 'aborted', 'rolled-back')),
    reason text,
    waves integer not null,
    -- One for each wave that is open.
    opened_at timestamptz[] not null default '{}',
    soak_seconds integer not null,
    gates jsonb not null,
    created_by text not null,
    created_at timestamptz not null default clock_timestamp(),
    unique (workspace_id, request)
);
create index on rollouts (release_id);
create index on rollouts (undoes);
create index on rollouts (workspace_id) where state = 'running';

create table targets (
    rollout_id uuid not null references rollouts on delete cascade,
    board_id uuid not null references boards on delete cascade,
    wave integer,
    state text not null check (state in (
        'waiting', 'pending', 'updating', 'soaking', 'passed', 'failed', 'unchanged', 'skipped', 'cancelled')),
    -- Like a set, but null removes a component.
    changes jsonb not null,
    -- The set that the board had when it was first ordered, that order's counter, and the one that it confirmed.
    previous jsonb,
    first_counter bigint,
    last_counter bigint,
    attempts integer not null default 0,
    message text,
    -- It has failed by silence alone, and goes on if it is heard again.
    is_silent boolean not null default false,
    -- Someone has resumed the rollout since it failed.
    is_accepted boolean not null default false,
    ordered_at timestamptz,
    installed_at timestamptz,
    judged_at timestamptz,
    -- `Figures` by component.
    before jsonb,
    after jsonb,
    -- Its changes are in the board's desired set, and the board has yet to confirm them.
    is_open boolean not null generated always as (
        state in ('pending', 'updating') or is_silent and installed_at is null) stored,
    primary key (rollout_id, board_id)
);
create index on targets (board_id);
create index on targets (rollout_id) where state = 'failed' and not is_accepted;
create index on targets (rollout_id) where state in ('updating', 'soaking') or is_silent;

-- Whether the board's desired set has a change of a rollout that is paused or halted.
create function is_held(board uuid) returns boolean
language sql stable
return exists (
    select from targets as own join rollouts as held on held.id = rollout_id, jsonb_object_keys(changes) as component
    where board_id = board and is_open and held.state in ('paused', 'halted') and not exists (
        select from targets join rollouts as newer on newer.id = rollout_id
        where board_id = board and is_open and newer.created_at > held.created_at and changes ? component));

-- The boards that may need an order, or have news of one.
create view due_boards as
select id, workspace_id from boards
where is_due or sync in ('behind', 'updating') and idle_until <= now() and installed is not null and is_online(state, heard_at);

-- How often a board is sampled during a soak of that length.
create function sample_seconds(soak_seconds integer) returns integer
language sql immutable
return least(greatest(soak_seconds / 20, 1), 60);

-- A histogram is a JSON object of counts by bucket. `telemetry/histogram.rs` says what a bucket is.
create function sum_histograms(histograms jsonb[]) returns jsonb
language sql immutable
return (select coalesce(jsonb_object_agg(key, total), '{}')
        from (select key, sum(value::bigint) as total
              from unnest(histograms) as histogram, jsonb_each(histogram) group by key) as sums);

-- What one component did. A `span` of 0 is a stretch as it was reported, which ended `at` and lies
-- wholly under the order `counter`. Any other is that many seconds from `at`.
create table board_samples (
    board_id uuid not null references boards on delete cascade,
    span integer not null,
    at timestamptz not null,
    component text not null,
    counter bigint,
    -- The board erased flash meanwhile, which stalls some chips.
    is_disturbed boolean not null default false,
    seconds double precision not null,
    faults bigint not null,
    restarts bigint not null,
    missed bigint not null,
    latency jsonb not null
);
create index on board_samples (board_id, at);
create index on board_samples (span, at);

-- The same, summed over a workspace's boards.
create table fleet_samples (
    workspace_id uuid not null references workspaces on delete cascade,
    span integer not null,
    at timestamptz not null,
    component text not null,
    seconds double precision not null,
    faults bigint not null,
    restarts bigint not null,
    missed bigint not null,
    latency jsonb not null
);
create index on fleet_samples (workspace_id, span, at);
create index on fleet_samples (span, at);

-- Samples from before `until` have been summed into rows of that span.
create table rollups (span integer primary key, until timestamptz not null);
insert into rollups values (60, date_bin('1 hour', now(), 'epoch')), (3600, date_bin('1 hour', now(), 'epoch'));

-- How often a board has had one kind of fault, and the latest.
create table faults (
    id uuid primary key default gen_random_uuid(),
    board_id uuid not null references boards on delete cascade,
    component text not null,
    hash text not null,
    -- Only for linked code, which is in no package.
    build_id uuid references builds on delete set null,
    cause text not null,
    file text not null,
    line bigint not null,
    message text not null,
    count bigint not null,
    first_at timestamptz not null default now(),
    last_at timestamptz not null default now(),
    -- The `Event`, and an array of those before it.
    event text not null,
    moments text not null,
    unique (board_id, component, hash, cause, file, line)
);
create index on faults (hash);
create index on faults (build_id) where build_id is not null;

create table webhooks (
    workspace_id uuid primary key references workspaces on delete cascade,
    url text not null,
    secret text not null,
    delivered_at timestamptz,
    failure text
);

-- `Alert`s that are yet to be delivered.
create table alerts (
    id uuid primary key,
    workspace_id uuid not null references webhooks on delete cascade,
    kind text not null,
    text text not null,
    rollout_id uuid,
    attempts integer not null default 0,
    created_at timestamptz not null default clock_timestamp(),
    due_at timestamptz not null default now()
);
create index on alerts (workspace_id);
