-- The public key of each board that calls a gateway. Only the board's flash has the other half.
create table board_keys (
    identity uuid primary key,
    workspace_id uuid not null references workspaces on delete cascade,
    public_key bytea not null,
    -- The workspace's key when the board was flashed. Its bootloader takes kernels with that signature alone.
    boot_key_id bigint not null,
    has_called boolean not null default false,
    -- The build that was downloaded, which is kept until the board has called.
    download uuid references builds on delete cascade,
    created_at timestamptz not null default clock_timestamp()
);
create index on board_keys (workspace_id, created_at);
create index on board_keys (download);

-- Whether the order also has the kernel of its build.
alter table deploys add column has_kernel boolean not null default false;
