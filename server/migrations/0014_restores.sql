-- It has not reported since a backup was restored, and so may have moved on from `reported` and `desired`.
alter table boards add is_restored boolean not null default false;
