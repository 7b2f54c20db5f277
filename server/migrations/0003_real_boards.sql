create table pairing_codes (
    workspace_id uuid primary key references workspaces on delete cascade,
    code_hash bytea not null unique,
    expires_at timestamptz not null
);

create table pairings (
    id uuid primary key default gen_random_uuid(),
    workspace_id uuid not null references workspaces on delete cascade,
    name text not null,
    secret_hash bytea not null unique,
    created_at timestamptz not null default clock_timestamp()
);
create index on pairings (workspace_id);

-- An agent with real boards serves one workspace, and its row goes with whatever let it in. A runner's has none of these.
alter table agents
    add workspace_id uuid references workspaces on delete cascade,
    add pairing_id uuid references pairings on delete cascade,
    add credential_id uuid references credentials on delete cascade,
    add name text;
create index on agents (workspace_id);
create index on agents (pairing_id);
create index on agents (credential_id);

-- A real board has a `serial` and no project, and its `agent_id` is of whoever has it plugged in.
alter table boards
    alter project_id drop not null,
    add workspace_id uuid references workspaces on delete cascade,
    add serial text check ((serial is null) <> (project_id is null)),
    -- The `Probe` that was last reported, and its `Contents`.
    add probe text,
    add seen text,
    -- The `Contents` that the run has, and the ID that its orders name if that is not the run's.
    add contents text,
    add identity uuid,
    -- Whether the run goes on whenever those are seen.
    add follows boolean not null default false,
    -- While it is still to be flashed: whether foreign firmware may be erased, and its `Progress`.
    add replaces boolean,
    add progress text,
    add unique (workspace_id, serial);
update boards set workspace_id = projects.workspace_id from projects where projects.id = project_id;
alter table boards alter workspace_id set not null;
create index on boards (agent_id) where serial is not null;
