-- What differs in a scratch database, once it has the schema _instar. Nothing there is published or decoded.

-- The log keeps its rows, to be read once the migration has committed them.
create or replace function _instar.say(kind text, relation oid, body text) returns void language plpgsql as $$
begin
	insert into _instar.log (kind, relation, body) values (kind, relation, body);
end $$;

create or replace function _instar.is_published(rel oid) returns boolean language sql stable as 'select true';

-- TRUNCATE fires no event trigger.
create function _instar.on_truncate() returns trigger language plpgsql security definer
set search_path = pg_catalog, pg_temp as $$
begin
	perform _instar.say('truncate', tg_relid, null) from pg_class where oid = tg_relid and relpersistence = 'p';
	return null;
end $$;

create or replace function _instar.arrange(rel oid) returns void language plpgsql
set search_path = pg_catalog, pg_temp as $$
begin
	if not exists (select from pg_class c where oid = rel and relkind = 'r' and _instar.is_user_table(c))
		or exists (select from pg_trigger where tgrelid = rel and tgname = '_instar_truncate' and tgenabled = 'O') then
		return;
	end if;
	if exists (select from pg_trigger where tgrelid = rel and tgname = '_instar_truncate') then
		execute format('drop trigger _instar_truncate on %s', rel::regclass);
	end if;
	execute format('create trigger _instar_truncate after truncate on %s execute function _instar.on_truncate()',
		rel::regclass);
end $$;

-- Many commits, since all databases share one table of locks.
create procedure _instar.announce_today() language plpgsql as $$
declare
	rel oid;
begin
	for rel in select oid from pg_class c where _instar.is_user_table(c) order by oid loop
		perform _instar.arrange(rel), _instar.announce(rel, 'table'), _instar.say('refreshed', null, null);
		commit;
	end loop;
end $$;

-- An extension that needs a superuser may reach beyond the database, as dblink does. What does that is volatile.
do $$
declare
	routine regprocedure;
begin
	for routine in select p.oid from pg_proc p join pg_language l on l.oid = prolang
			join pg_depend on classid = 'pg_proc'::regclass and objid = p.oid and deptype = 'e'
			join pg_extension e on e.oid = refobjid
		where (prosecdef or (provolatile = 'v' and not lanpltrusted))
			and not exists (select from pg_available_extension_versions v where v.name = extname and v.trusted)
	loop
		execute format('revoke all on routine %s from public', routine);
	end loop;
end $$;

revoke all on all routines in schema _instar from public;
