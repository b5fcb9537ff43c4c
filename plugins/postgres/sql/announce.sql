-- Descriptions go into the log: from event triggers as a statement ends, or when a reader asks.

-- `kind` is new for a table that was just created, else table.
create or replace function _instar.announce(rel oid, kind text) returns void language plpgsql as $$
declare
	description text;
	partition_of oid := nullif(pg_partition_root(rel), rel);
begin
	insert into _instar.tables values (rel, partition_of) on conflict (relation) do update set root = excluded.root;
	description := _instar.describe(rel);
	if description is null then
		delete from _instar.tables where relation = rel;
		perform _instar.say('gone', rel, null);
	elsif kind = 'table' and partition_of is not null and pg_relation_size(rel) = 0 then
		perform _instar.say('empty', rel, description);
	else
		perform _instar.say(kind, rel, description);
	end if;
end $$;

-- Every table, with its digest; that is NULL where it needs arranging, or cannot be described just now.
create or replace function _instar.survey(out relation oid, out digest text) returns setof record
language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '10ms' set jit = off as $$
declare
	c pg_class;
begin
	for c in select * from pg_class t where _instar.is_user_table(t) order by oid loop
		relation := c.oid;
		begin
			digest := case when not _instar.lacks_identity(c) and not _instar.lacks_publication(c)
				then left(_instar.describe(c.oid), 32) end;
		exception when others then
			digest := null;
		end;
		return next;
	end loop;
end $$;

-- A table's description, or NULL if it is locked.
create or replace function _instar.peek(rel oid) returns text language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '1s' as $$
begin
	return _instar.describe(rel);
exception when lock_not_available or deadlock_detected then
	return null;
end $$;

-- Announces these tables, and returns those that were locked.
create or replace function _instar.refresh(rels oid[]) returns setof oid language plpgsql security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '50ms' set jit = off as $$
declare
	rel oid;
	name text;
begin
	foreach rel in array rels loop
		begin
			name := (select oid::regclass::text from pg_class where oid = rel and relkind in ('r', 'p'));
			if has_table_privilege(rel, 'select') and name is not null then
				execute format('lock table only %s in access share mode', name);
				if to_regclass(name) is distinct from rel then
					raise lock_not_available;
				end if;
			end if;
			perform _instar.announce(rel, 'table');
		exception when lock_not_available or deadlock_detected or undefined_table or invalid_schema_name then
			return next rel;
		end;
	end loop;
	perform _instar.say('refreshed', null, null);
end $$;

-- Arranges one table for a reader; false if it was locked. A transaction of its own keeps the lock short.
create or replace function _instar.try_arrange(rel oid) returns boolean language plpgsql security definer
set search_path = pg_catalog, pg_temp as $$
begin
	perform _instar.arrange(rel);
	return true;
exception when lock_not_available or deadlock_detected or undefined_table or invalid_schema_name then
	return false;
end $$;

-- The tables that have a column of one of these types, however deep within it.
create or replace function _instar.users_of(types oid[]) returns setof oid language plpgsql stable as $$
begin
	return query
	with recursive reached (type, relation) as (
		select unnest(types), null::oid
		union
		select coalesce(c.reltype, d.objid), c.oid
		from reached join pg_depend d on d.refclassid = 'pg_type'::regclass and d.refobjid = type
			left join pg_class c on d.classid = 'pg_class'::regclass and c.oid = d.objid
		where d.classid in ('pg_type'::regclass, 'pg_class'::regclass)
	)
	select relation from reached where relation is not null;
end $$;

-- A statement reports only the object that it names. This finds the tables that it may have changed.
create or replace function _instar.affected(class oid, object oid, tag text) returns setof oid language plpgsql stable as $$
declare
	c pg_class;
begin
	if class = 'pg_type'::regclass then
		return query select _instar.users_of(array[object]);
	elsif class = 'pg_constraint'::regclass then
		return query select conrelid from pg_constraint where oid = object;
	elsif class = 'pg_namespace'::regclass then
		return query
		select objid from pg_depend where refclassid = class and refobjid = object and classid = 'pg_class'::regclass
		union select _instar.users_of(array(
			select objid from pg_depend where refclassid = class and refobjid = object and classid = 'pg_type'::regclass));
	elsif class = 'pg_class'::regclass then
		select * into c from pg_class where oid = coalesce((select indrelid from pg_index where indexrelid = object), object);
		return next c.oid;
		if tag not like 'CREATE%' and c.relpersistence <> 't' then
			return query select _instar.family(c.oid)
			union select _instar.users_of(array(select reltype from pg_class, _instar.family(c.oid) m where oid = m))
			union select relation from _instar.tables where root = coalesce(pg_partition_root(c.oid), c.oid);
		end if;
	end if;
end $$;

-- Of a table's many partitions, only those are announced that were named, or have come or gone.
create or replace function _instar.announce_all(rels oid[], named oid[], created oid[]) returns oid[] language plpgsql as $$
declare
	c pg_class;
	tables oid[] := '{}';
begin
	for c in select * from pg_class t where oid = any (rels) and (relname ~ '^_instar' and exists (
			select from _instar.tables where relation = t.oid) or _instar.is_user_table(t)) order by oid loop
		tables := tables || c.oid;
		continue when c.relispartition and c.oid <> all (named)
			and exists (select from _instar.tables where relation = c.oid and root = pg_partition_root(c.oid));
		perform _instar.announce(c.oid, case when c.oid = any (created) then 'new' else 'table' end);
	end loop;
	return tables;
end $$;

create or replace function _instar.arrange_all(rels oid[]) returns void language plpgsql as $$
begin
	perform _instar.arrange(rel) from unnest(rels) rel;
exception when others then
	perform _instar.say('doubt', null, sqlerrm);
end $$;

-- Ends a statement's announcements. Its "relation" is 1 if the text is the statement itself, not what called it.
create or replace function _instar.say_end() returns void language plpgsql as $$
declare
	stack text;
	statement text := left(current_query(), 65536);
begin
	get diagnostics stack = pg_context;
	-- This function, its call and the trigger make three lines.
	perform _instar.say('end', (cardinality(string_to_array(stack, E'\n')) = 3 and length(statement) < 65536)::integer,
		statement);
end $$;

-- No trigger fails the application's statement: on any error it leaves the reader to look for itself.
create or replace function _instar.on_command_end() returns event_trigger language plpgsql security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '200ms' set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off
set enable_material = off set jit = off
set plan_cache_mode = force_generic_plan as $$
declare
	tables oid[];
	named oid[];
	created oid[];
begin
	select array_agg(distinct rel), array_agg(distinct objid),
		array_agg(objid) filter (where command_tag in ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO'))
	into tables, named, created
	from pg_event_trigger_ddl_commands(), _instar.affected(classid, objid, command_tag) rel
	where schema_name is distinct from 'pg_temp' and command_tag <> 'COMMENT';
	tables := _instar.announce_all(tables, named, created);
	if tables <> '{}' then
		perform _instar.say_end();
		-- This comes last, since it fires the trigger again.
		perform _instar.arrange_all(tables);
	end if;
exception when others then
	begin
		perform _instar.say('doubt', null, sqlerrm);
		perform _instar.arrange_all(tables);
	exception when others then
		raise warning 'instar cannot record this statement: %', sqlerrm;
	end;
end $$;

-- The catalog no longer says which table a dropped index or column belonged to, but this backend's locks do.
create or replace function _instar.on_drop() returns event_trigger language plpgsql security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '200ms' set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off
set enable_material = off set jit = off
set plan_cache_mode = force_generic_plan as $$
declare
	rel oid;
	tables oid[];
begin
	for rel in select objid from pg_event_trigger_dropped_objects()
		where object_type = 'table' and not is_temporary and object_name !~ '^_instar'
	loop
		delete from _instar.tables where relation = rel;
		delete from _instar.identities where relation = rel;
		perform _instar.say('gone', rel, null);
	end loop;
	tables := array(select objid from pg_event_trigger_dropped_objects() where object_type = 'table column');
	if tg_tag not in ('ALTER TABLE', 'DROP TABLE') and exists (select from pg_event_trigger_dropped_objects()
		where object_type in ('index', 'table constraint', 'default value', 'composite type column') and not is_temporary) then
		tables := tables || array(select relation from pg_locks where pid = pg_backend_pid() and locktype = 'relation'
			and mode in ('AccessExclusiveLock', 'ShareUpdateExclusiveLock'));
		tables := tables || array(select _instar.users_of(array(select reltype from pg_class where oid = any (tables))));
	end if;
	if tg_tag <> 'ALTER TABLE' then
		tables := _instar.announce_all(tables, '{}', null);
		if rel is not null or tables <> '{}' then
			perform _instar.say_end();
			perform _instar.arrange_all(tables);
		end if;
	end if;
exception when others then
	begin
		perform _instar.say('doubt', null, sqlerrm);
	exception when others then
		raise warning 'instar cannot record this statement: %', sqlerrm;
	end;
end $$;

create or replace function _instar.on_rewrite() returns event_trigger language plpgsql security definer
set search_path = pg_catalog, pg_temp as $$
declare
	rel oid := pg_event_trigger_table_rewrite_oid();
begin
	if exists (select from pg_class c where oid = rel and _instar.is_user_table(c)) then
		perform _instar.say('rewrite', coalesce(pg_partition_root(rel), rel), pg_event_trigger_table_rewrite_reason()::text);
	end if;
exception when others then
	raise warning 'instar cannot record this statement: %', sqlerrm;
end $$;

revoke all on schema _instar from public;
revoke all on all tables in schema _instar from public;
revoke all on all routines in schema _instar from public;

-- Default privileges may have let others in. They may go on reading, as a backup must. Nobody is ever granted say().
do $$
declare
	other regrole;
begin
	for other in select grantee from pg_namespace, aclexplode(nspacl) where nspname = '_instar' and grantee <> nspowner
		union select grantee from pg_class, aclexplode(relacl)
		where relnamespace = '_instar'::regnamespace and grantee not in (relowner, 0)
	loop
		execute format('revoke create on schema _instar from %s cascade', other);
		execute format('revoke insert, update, delete, truncate, references, trigger
			on all tables in schema _instar from %s cascade', other);
		execute format('revoke usage, update on all sequences in schema _instar from %s cascade', other);
	end loop;
	for other in select grantee from pg_proc, aclexplode(proacl) where oid = '_instar.say'::regproc and grantee <> proowner
	loop
		execute format('revoke all on all routines in schema _instar from %s cascade', other);
	end loop;
end $$;

do $$
declare
	event text[];
begin
	foreach event slice 1 in array array[['ddl_command_end', 'on_command_end'], ['sql_drop', 'on_drop'], ['table_rewrite', 'on_rewrite']]
	loop
		if not exists (select from pg_event_trigger where evtname = '_instar_' || event[2]) then
			execute format('create event trigger %I on %s execute function _instar.%I()', '_instar_' || event[2], event[1], event[2]);
		end if;
		-- Also for sessions in the replica role.
		execute format('alter event trigger %I enable always', '_instar_' || event[2]);
	end loop;
exception when insufficient_privilege then
	raise notice 'this role cannot create event triggers: instar will poll the catalog';
end $$;
