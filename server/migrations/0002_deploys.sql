-- The newest signs. The others are kept for boards that have had no order since they were replaced.
create table signing_keys (
    id uuid primary key default gen_random_uuid(),
    workspace_id uuid not null references workspaces on delete cascade,
    key_id bigint not null,
    seed bytea not null,
    created_at timestamptz not null default clock_timestamp()
);
create index on signing_keys (workspace_id, created_at);

-- The orders of a board's present run. Flashing is the first. What became of one is not here: it is in
-- what the board reports.
create table deploys (
    board_id uuid not null references boards on delete cascade,
    counter bigint not null,
    build_id uuid not null references builds on delete cascade,
    -- The sorted hashes of its packages, and names of its stopped tasks. Flashing has no hashes.
    hashes text[],
    stopped text[] not null default '{}',
    -- The deploy that a rollback from this one leads to.
    previous bigint,
    signed_order bytea,
    -- Why it failed or was rolled back.
    message text,
    primary key (board_id, counter)
);
create index on deploys (build_id);

alter table boards
    -- The `Installed` that the board last reported in this run.
    add installed text,
    -- The deploy whose tasks those are.
    add running_counter bigint not null default 1;
