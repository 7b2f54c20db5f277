-- The key that seals signing keys, itself sealed by the secret key, which is never in the database.
alter table installation add sealed_key bytea;

alter table accounts
    add is_administrator boolean not null default false,
    add is_disabled boolean not null default false,
    -- In place of the server's own quotas.
    add storage_mib integer,
    add builds_per_day integer;

-- Whose quota a workspace counts against: its account's, or an organisation's longest-standing owner's.
create view sponsors as
select workspace_id, id as account_id from accounts
union all
select workspace_id, account_id from members as own
where role = 'owner' and not exists (
    select from members
    where workspace_id = own.workspace_id and role = 'owner' and (joined_at, account_id) < (own.joined_at, own.account_id));

create function stored_bytes(account uuid) returns bigint
language sql stable strict
return (
    select coalesce(sum(
        (select coalesce(sum(saved_bytes), 0) from versions where project_id = projects.id)
        + (select coalesce(sum(octet_length(changes)), 0) from conflicts where project_id = projects.id)), 0)
    from sponsors join projects using (workspace_id) where account_id = account);

-- Those that no board has or can go back to, and that no fleet needs.
create view spare_builds as
select id, project_id, created_at from builds
where check_run_id is null and not is_kept and not exists (select from boards where build_id = builds.id)
    and not exists (select from deploys where build_id = builds.id)
    and not exists (select from releases where build_id = builds.id)
    and not exists (select from board_keys where download = builds.id);
