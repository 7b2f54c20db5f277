-- Only an organisation has a name, and members.
alter table workspaces add name text;

create table members (
    workspace_id uuid not null references workspaces on delete cascade,
    account_id uuid not null references accounts on delete cascade,
    role text not null check (role in ('viewer', 'developer', 'owner')),
    joined_at timestamptz not null default clock_timestamp(),
    primary key (workspace_id, account_id)
);
create index on members (account_id);

create view memberships as
select workspace_id, account_id, role from members
union all
select workspace_id, id, 'owner' from accounts;

create table invitations (
    id uuid primary key default gen_random_uuid(),
    workspace_id uuid not null references workspaces on delete cascade,
    -- An invitation goes with its sender's right to send it.
    invited_by uuid not null references accounts on delete cascade,
    name text not null,
    role text not null,
    secret_hash bytea not null unique,
    expires_at timestamptz not null
);
create index on invitations (workspace_id);

-- What a token is limited to.
alter table credentials
    add scope_id uuid references workspaces on delete cascade,
    add role text,
    add expires_at timestamptz;
create index on credentials (scope_id) where scope_id is not null;

-- It holds names, not references, so that it outlasts what it tells of.
create table audit (
    id bigint generated always as identity primary key,
    workspace_id uuid not null references workspaces on delete cascade,
    at timestamptz not null default clock_timestamp(),
    actor text not null,
    token text,
    action text not null,
    subject text not null,
    detail text not null
);
create index on audit (workspace_id, id);

create function iso_time(moment timestamptz) returns text
language sql stable strict
return to_char(moment at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"');
