-- The schema _instar, which no ordinary user can read or write.

do $$
declare
	former_identities text[] := '{}';
begin
	-- What a lesser role made must not come to run with a superuser's rights. Reading a plain table runs none of it,
	-- but the planner would evaluate parts of an index, a constraint or a statistics object.
	if exists (select from pg_namespace where nspname = '_instar' and pg_get_userbyid(nspowner) <> current_user) then
		alter schema _instar owner to current_user;
		if to_regclass('_instar.identities') is not null then
			lock table only _instar.identities;
		end if;
		if exists (select from pg_class c where oid = to_regclass('_instar.identities') and relkind = 'r'
			and relchecks = 0 and not relrowsecurity
			and not exists (select from pg_attribute where attrelid = c.oid and attgenerated <> '')
			and not exists (select from pg_index where indrelid = c.oid and coalesce(indexprs, indpred) is not null)
			and not exists (select from pg_statistic_ext where stxrelid = c.oid)) then
			former_identities := array(select format('%s', i.*) from only _instar.identities i);
		end if;
		drop schema _instar cascade;
	end if;
	if to_regnamespace('_instar') is null then
		create schema _instar;
	end if;

	-- The replica identity that each table had before it was given FULL. A dump keeps a regclass by its name.
	create table if not exists _instar.identities (
		relation regclass primary key,
		identity "char" not null,
		index regclass
	);
	insert into _instar.identities select * from unnest(former_identities::_instar.identities[]);
end $$;

-- Rows are deleted as soon as they are inserted: they only need to pass through the WAL.
create table if not exists _instar.log (
	id bigint generated always as identity primary key,
	kind text not null,
	relation oid,
	body text,
	-- No REVOKE reaches the members of pg_write_all_data.
	constraint only_for_instar check (has_schema_privilege('_instar', 'create'))
);

-- Updating a table's row here gives the right to describe it, so that descriptions commit in the catalog's order.
create table if not exists _instar.tables (
	relation oid primary key,
	root oid
);
create index if not exists tables_by_root on _instar.tables (root) where root is not null;

-- Which tables each pipeline follows, as LIKE patterns on schema.name.
create table if not exists _instar.pipelines (
	slot text primary key,
	tables text[] not null,
	exclude text[] not null,
	whole_rows boolean not null,
	old_rows boolean not null
);

create or replace function _instar.format() returns integer language sql as 'select 1';

create or replace function _instar.say(kind text, relation oid, body text) returns void language plpgsql as $$
declare
	said tid;
begin
	insert into _instar.log (kind, relation, body) values (kind, relation, body) returning ctid into said;
	delete from _instar.log where ctid = said;
end $$;

create or replace function _instar.enrol(slot text, tables text[], exclude text[], whole_rows boolean, old_rows boolean)
returns void language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
	delete from _instar.pipelines p where p.slot = enrol.slot;
	insert into _instar.pipelines values (slot, tables, exclude, whole_rows, old_rows);
end $$;

create or replace function _instar.mark(nonce text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
	perform _instar.say('mark', null, nonce);
end $$;

create or replace function _instar.is_user_table(c pg_class) returns boolean language sql stable as $$
	select c.relkind in ('r', 'p') and c.relpersistence <> 't' and c.oid >= 16384 and c.relname !~ '^_instar'
		and c.relnamespace <> '_instar'::regnamespace
$$;

-- A table, and its partitions or children at any depth.
create or replace function _instar.family(rel oid) returns setof oid language sql stable as $$
	with recursive family (member) as (
		select rel
		union
		select inhrelid from family join pg_inherits on inhparent = member
	)
	select member from family
$$;
