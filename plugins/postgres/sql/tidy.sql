-- Takes back what no pipeline needs any more. A pipeline is there for as long as its slot is.

-- Whether the server would refuse the table's UPDATEs with its former identity, for a publication of somebody else's.
create or replace function _instar.others_need_full(former _instar.identities) returns boolean language sql stable as $$
	select exists (
		select from pg_publication_tables t join pg_publication p using (pubname)
			join pg_namespace n on n.nspname = t.schemaname join pg_class c on c.relnamespace = n.oid
				and c.relname = t.tablename
		where pubname <> 'instar_changes' and (p.pubupdate or p.pubdelete)
			and c.oid in (select former.relation union select relid
				from pg_partition_ancestors(former.relation)))
	and not exists (
		select from pg_index where indrelid = former.relation and indimmediate and case former.identity
			when 'i' then indexrelid = former.index when 'n' then false else indisprimary end)
$$;

create or replace function _instar.identity_clause(former _instar.identities) returns text language sql stable as $$
	select case former.identity when 'n' then 'NOTHING' else coalesce((
		select format('USING INDEX %I', relname) from pg_index join pg_class c on c.oid = indexrelid
		where indexrelid = former.index and indrelid = former.relation), 'DEFAULT') end
$$;

-- False if the table is locked. The short time-out keeps the application from queueing behind the lock.
create or replace function _instar.release(rel oid) returns boolean language plpgsql
set search_path = pg_catalog, pg_temp set lock_timeout = '100ms' set client_min_messages = warning as $$
declare
	c pg_class;
	former _instar.identities;
	statement text;
begin
	if _instar.demand(rel) is null and exists (select from pg_publication_rel join pg_publication p on p.oid = prpubid
		where pubname = 'instar_changes' and prrelid = rel) then
		statement := format('ALTER PUBLICATION instar_changes DROP TABLE ONLY %s', rel::regclass);
		execute statement;
	end if;
	select * into former from _instar.identities where relation = rel;
	select * into c from pg_class where oid = rel and relreplident = 'f';
	if found and former.relation is not null then
		c.relreplident := former.identity;
		if _instar.is_published(rel) and (_instar.lacks_identity(c) or not _instar.is_watched()) then
			return true;
		end if;
		statement := format('ALTER TABLE ONLY %s REPLICA IDENTITY %s', rel::regclass,
			_instar.identity_clause(former));
		if _instar.others_need_full(former) then
			raise warning 'Table % keeps REPLICA IDENTITY FULL: another publication has it, so its UPDATEs would fail.',
				rel::regclass using hint = format('Once it is in none: %s;', statement);
			return true;
		end if;
		execute statement;
		raise info 'Set table % back to REPLICA IDENTITY %.', rel::regclass, _instar.identity_clause(former);
	end if;
	delete from _instar.identities where relation = rel;
	return true;
exception when lock_not_available or deadlock_detected then
	return false;
when insufficient_privilege or wrong_object_type or feature_not_supported or undefined_table then
	raise warning 'Table % is left as it is: %.', rel::regclass, sqlerrm
		using hint = format('Have its owner run: %s;', statement);
	return true;
end $$;

-- Returns whether no pipeline is left. The publication goes before the identities that it needs.
create or replace function _instar.withdraw() returns boolean language plpgsql
set search_path = pg_catalog, pg_temp set lock_timeout = '5s' set client_min_messages = warning as $$
declare
	slots text[] := array(select slot_name::text from pg_replication_slots
		where database = current_database() and slot_name like 'instar\_%' order by 1);
	name text;
begin
	delete from _instar.pipelines where slot <> all (slots);
	if slots <> '{}' then
		raise info 'Kept schema _instar, its triggers and the publication, for the pipeline of slot %.',
			array_to_string(slots, ', ');
		return false;
	end if;
	if exists (select from pg_publication where pubname = 'instar_changes') then
		drop publication instar_changes;
		raise info 'Dropped publication instar_changes.';
	end if;
	for name in select evtname from pg_event_trigger where evtname like '\_instar\_%' order by 1 loop
		execute format('drop event trigger %I', name);
		raise info 'Dropped event trigger %.', name;
	end loop;
	return true;
end $$;

create or replace function _instar.arranged(out relation oid) returns setof oid language sql stable
set search_path = pg_catalog, pg_temp as $$
	select relation::oid from _instar.identities
	union select prrelid from pg_publication_rel join pg_publication p on p.oid = prpubid
	where pubname = 'instar_changes' and prrelid <> '_instar.log'::regclass
$$;

-- False if it is in use.
create or replace function _instar.drop_schema() returns boolean language plpgsql
set search_path = pg_catalog, pg_temp set lock_timeout = '100ms' set client_min_messages = warning as $$
begin
	drop schema _instar cascade;
	raise info 'Dropped schema _instar.';
	return true;
exception when lock_not_available or deadlock_detected then
	return false;
end $$;

-- Each step commits, so that no lock is held for long. That rules out a search_path of its own, so every
-- type, function and operator is qualified.
create or replace procedure _instar.tidy() language plpgsql as $$
declare
	is_last boolean;
	locked pg_catalog.oid[];
	pending pg_catalog.oid[];
	rel pg_catalog.oid;
begin
	if not pg_catalog.pg_try_advisory_lock(pg_catalog.hashtext('_instar.tidy')) then
		raise 'another pipeline on this database is being set up or removed'
			using errcode = 'lock_not_available', hint = 'Try again when that is done.';
	end if;
	is_last := _instar.withdraw();
	commit;
	locked := array(select relation from _instar.arranged() order by 1);
	for attempt in 1 .. 8 loop
		-- Also at first: a statement that is ending just now may still call a trigger's function.
		perform pg_catalog.pg_sleep(0.2);
		pending := locked;
		locked := '{}';
		foreach rel in array pending loop
			if not _instar.release(rel) then
				locked := pg_catalog.array_append(locked, rel);
			end if;
			commit;
		end loop;
		continue when pg_catalog.cardinality(locked) operator(pg_catalog.>) 0;
		if is_last then
			continue when not _instar.drop_schema();
			commit;
		end if;
		perform pg_catalog.pg_advisory_unlock(pg_catalog.hashtext('_instar.tidy'));
		return;
	end loop;
	perform pg_catalog.pg_advisory_unlock(pg_catalog.hashtext('_instar.tidy'));
	raise 'open transactions hold locks on %',
		case when pg_catalog.cardinality(locked) operator(pg_catalog.>) 0
			then pg_catalog.array_to_string(locked::pg_catalog.regclass[], ', ') else 'schema _instar' end
		using errcode = 'lock_not_available', hint = 'Try again when they have ended: what is done stays done.';
end $$;
