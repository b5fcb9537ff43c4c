-- The statements that make an empty likeness of a database: what gives tables their shape, and what a migration may
-- name. Each comes with the table whose description needs it, if any. They are about in the order of their needs.
--
-- Reading a view's definition locks its tables for reading, and so comes last.
with schemas as (
	select oid, nspname from pg_namespace where nspname !~ '^(pg_|_instar$|information_schema$)'
), borrowed as (
	select classid, objid from pg_depend where deptype = 'e' or (deptype = 'i' and classid = 'pg_proc'::regclass)
), relations as (
	select c.*, nspname, c.oid::regclass::text as name from pg_class c join schemas n on n.oid = relnamespace
	where c.oid not in (select objid from borrowed where classid = 'pg_class'::regclass)
), tables as (
	select * from relations where relkind in ('r', 'p')
), types as (
	select t.*, t.oid::regtype::text as name from pg_type t join schemas n on n.oid = typnamespace
	where t.oid not in (select objid from borrowed where classid = 'pg_type'::regclass)
)

select 'schema', format('create schema if not exists %I', nspname), null::name, null::name from schemas
where oid not in (select objid from borrowed where classid = 'pg_namespace'::regclass)

union all (
select 'extension', format('create extension if not exists %I schema %s cascade', extname, extnamespace::regnamespace),
	null, null
from pg_extension order by oid)

union all
select 'collation', format('create collation %I.%I from "C"', nspname, collname), null, null
from pg_collation join schemas n on n.oid = collnamespace

union all
select 'search', format('create text search configuration %I.%I (parser = default)', nspname, cfgname), null, null
from pg_ts_config join schemas n on n.oid = cfgnamespace

union all (
select 'type', case typtype
	when 'e' then format('create type %s as enum (%s)', name, (
		select string_agg(quote_literal(enumlabel), ', ' order by enumsortorder) from pg_enum where enumtypid = t.oid))
	when 'd' then format('create domain %s as %s', name, concat(format_type(typbasetype, typtypmod),
		' default ' || pg_get_expr(typdefaultbin, 0), case when typnotnull then ' not null' end))
	when 'r' then format('create type %s as range (subtype = %s)', name, (
		select rngsubtype::regtype from pg_range where rngtypid = t.oid))
	when 'c' then format('create type %s as (%s)', name, (
		select string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' order by attnum)
		from pg_attribute where attrelid = typrelid and attnum > 0 and not attisdropped))
	end, null, null
from types t where typtype in ('e', 'd', 'r') or typrelid in (select oid from relations where relkind = 'c') order by oid)

union all
select 'sequence', format('create sequence %s as %s', name, seqtypid::regtype), null, null
from relations r join pg_sequence on seqrelid = r.oid
where not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = r.oid and deptype = 'i')

union all (
select 'function', pg_get_functiondef(p.oid), null, null from pg_proc p join schemas n on n.oid = pronamespace
where prokind in ('f', 'p') and p.oid not in (select objid from borrowed where classid = 'pg_proc'::regclass)
order by p.oid)

union all (
select 'table', concat('create ', case when relpersistence = 'u' then 'unlogged ' end, 'table ', name, case
		when relispartition then format(' partition of %s %s', parents, pg_get_expr(relpartbound, t.oid))
		when reloftype <> 0 then ' of ' || reloftype::regtype::text
		else concat(' (', columns, ')', ' inherits (' || parents || ')')
	end, case when relkind = 'p' then ' partition by ' || pg_get_partkeydef(t.oid) end), nspname, relname
from tables t, lateral (
	select string_agg(inhparent::regclass::text, ', ' order by inhseqno) from pg_inherits where inhrelid = t.oid
) p (parents), lateral (
	select string_agg(concat(quote_ident(attname), ' ', format_type(atttypid, atttypmod),
		' collate ' || nullif(attcollation, (select typcollation from pg_type where oid = atttypid))::regcollation::text,
		case when attnotnull and n.convalidated is not false then concat(' constraint ' || quote_ident(conname), ' not null') end,
		case when attgenerated <> '' then format(' generated always as (%s) %s', pg_get_expr(adbin, t.oid),
			case attgenerated when 's' then 'stored' else 'virtual' end) end,
		case when attidentity <> '' then format(' generated %s as identity (sequence name %s)',
			case attidentity when 'a' then 'always' else 'by default' end, (
				select objid::regclass from pg_depend where classid = 'pg_class'::regclass and deptype = 'i'
					and refclassid = classid and refobjid = t.oid and refobjsubid = attnum
					and objid in (select seqrelid from pg_sequence))) end), ', ' order by attnum)
	from pg_attribute left join pg_attrdef on adrelid = attrelid and adnum = attnum
		left join pg_constraint n on conrelid = attrelid and contype = 'n' and conkey = array[attnum]
	where attrelid = t.oid and attnum > 0 and attislocal and not attisdropped
) c (columns)
order by t.oid)

union all
select 'columns', format('alter table only %s %s', name, string_agg(format('alter %I %s', attname, action), ', ')),
	nspname, relname
from tables t join pg_attribute on attrelid = t.oid and attnum > 0 and not attisdropped
	left join pg_attrdef on adrelid = attrelid and adnum = attnum, lateral (values
		(case when attgenerated = '' then 'set default ' || pg_get_expr(adbin, t.oid) end),
		(case when attnotnull and not relispartition and (not attislocal or reloftype <> 0) then 'set not null' end)
	) actions (action)
where action is not null group by name, nspname, relname

union all
select 'ownership', format('alter sequence %s owned by %s.%I', s.name, refobjid::regclass, attname), null, null
from relations s join pg_depend on classid = 'pg_class'::regclass and objid = s.oid and refclassid = classid and deptype = 'a'
	join pg_attribute on attrelid = refobjid and attnum = refobjsubid
where relkind = 'S'

union all
select 'check', format('alter domain %s add constraint %I %s', name, conname, pg_get_constraintdef(c.oid)), null, null
from types t join pg_constraint c on contypid = t.oid and contype = 'c'

union all (
select 'constraint', format('alter table %s add constraint %I %s', name, conname, pg_get_constraintdef(c.oid)),
	nspname, case when contype not in ('c', 'f') then relname end
from tables t join pg_constraint c on conrelid = t.oid
where conislocal and conparentid = 0 and (contype in ('p', 'u', 'x', 'c', 'f') or (contype = 'n' and not convalidated))
order by contype = 'f', c.oid)

union all
select 'index', replace(pg_get_indexdef(i.oid), ' ON ONLY ' || t.name || ' USING ', ' ON ' || t.name || ' USING '),
	t.nspname, case when t.relkind <> 'm' then t.relname end
from relations t join pg_index on indrelid = t.oid join pg_class i on i.oid = indexrelid
where indisvalid and not i.relispartition and not exists (
	select from pg_depend where classid = 'pg_class'::regclass and objid = i.oid and refclassid = 'pg_constraint'::regclass)

union all
select 'statistics', pg_get_statisticsobjdef(s.oid), null, null from pg_statistic_ext s join tables t on t.oid = stxrelid

union all
select 'trigger', pg_get_triggerdef(g.oid), null, null from pg_trigger g join relations r on r.oid = tgrelid
where not tgisinternal and tgparentid = 0

union all (
select 'view', case relkind when 'v' then format('create view %s as %s', name, pg_get_viewdef(oid))
	else format('create materialized view %s as %s with no data', name, rtrim(pg_get_viewdef(oid), ';')) end, null, null
from relations where relkind in ('v', 'm') order by oid)
