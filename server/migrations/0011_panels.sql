-- The last event of a virtual board's display, and of each of its sensors. A row is replaced up to ten times a
-- second, so its page keeps room for the next version, and the old ones are pruned without a vacuum.
create table panels (
    board_id uuid not null references boards on delete cascade,
    name text not null,
    run_id uuid not null,
    event text not null,
    primary key (board_id, name)
) with (fillfactor = 30, toast_tuple_target = 4096);
