-- What could make a source's server lose or hoard its log, as kind, text and fix. $1 is the pipeline's slot.
with slots as (
	select *, pg_current_wal_lsn() - restart_lsn as held from pg_replication_slots
), standbys as (
	select exists (select from slots where slot_type = 'physical')
		or exists (select from pg_stat_replication r where not exists (select from slots where active_pid = r.pid)
			and state in ('catchup', 'streaming')) as are_there,
		current_setting('synchronized_standby_slots', true) as awaited,
		(select string_agg(slot_name, ', ') from slots where slot_type = 'physical') as slots
)
select 'problem', format('No replication slot is free: max_replication_slots is %s.', setting),
	format('Drop a slot, or run ALTER SYSTEM SET max_replication_slots = %s and restart the server.',
		setting::integer + 4)
from current_setting('max_replication_slots') setting
where (select count(*) from slots where slot_name <> $1) >= setting::integer

union all
select 'warning', 'max_slot_wal_keep_size is unlimited, so a stopped or forgotten slot can fill the server''s disk with WAL.',
	'Set what the disk can spare, as in ALTER SYSTEM SET max_slot_wal_keep_size = ''50GB''; SELECT pg_reload_conf();'
where current_setting('max_slot_wal_keep_size') = '-1'

union all
select 'warning', format('Slot %s is inactive, and holds %s of WAL.', slot_name, pg_size_pretty(held)),
	case when slot_name = $1 then 'It is this pipeline''s: start the pipeline, or remove it.'
		else format('If nobody needs it: SELECT pg_drop_replication_slot(%L);', slot_name) end
from slots where not active and held is not null

union all
select 'warning', format('idle_replication_slot_timeout is %s: a pipeline that is stopped for longer loses its slot.',
	setting),
	'Raise it, or be ready to run "instar resync".'
from current_setting('idle_replication_slot_timeout', true) setting where setting <> '0'

union all
select 'warning', 'The server has a standby, but before PostgreSQL 17 a slot does not survive a failover.',
	'After one, the pipeline halts until "instar resync".'
from standbys where are_there and awaited is null

union all
select 'warning', 'synchronized_standby_slots is empty, so instar may get ahead of a standby, and halt if that is promoted.',
	format('Run ALTER SYSTEM SET synchronized_standby_slots = %L, and set sync_replication_slots and hot_standby_feedback on the standby.',
		coalesce(slots, 'the_standbys_slot'))
from standbys where are_there and awaited = ''

union all
select 'warning', format('Creating the slot will wait for %s, which has been open since %s.', name,
	date_trunc('second', since)),
	'End it, or let it finish.'
from (
	select 'the transaction of process ' || pid, xact_start from pg_stat_activity where backend_xid is not null
	union all select format('prepared transaction %L', gid), prepared from pg_prepared_xacts
) open (name, since)
where since < now() - interval '1 minute' and not exists (select from slots where slot_name = $1)
