-- What a source's tables lack and will be given, as kind, text and fix. It foretells arrange.sql, which may not be
-- installed yet. $1 and $2 are the patterns, $3 says whether whole rows are needed, $4 whether there will be triggers,
-- $5 whether old rows are needed.
with tables as (
	select c.*, c.oid::regclass as name, r.oid = c.oid as is_root, r.relpersistence = 'p' as has_logged_root,
		n.nspname || '.' || r.relname as root_name,
		n.nspname || '.' || r.relname like any ($1::text[])
			and not n.nspname || '.' || r.relname like any ($2::text[])
			and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = r.oid
				and deptype = 'e')
			as is_followed,
		exists (select from pg_index where indrelid = r.oid and indisprimary and indisvalid and indimmediate
			and not indisexclusion) as has_key,
		array(select attgenerated::text from pg_attribute where attrelid = c.oid and attgenerated <> ''
			and not attisdropped)
			as generated,
		exists (select from pg_publication_rel p where prrelid in (c.oid, r.oid)
			and to_jsonb(p) ->> 'prattrs' is not null)
			as has_column_list,
		exists (select from pg_publication p where pubname = 'instar_changes' and (puballtables
			or exists (select from pg_publication_rel where prrelid = c.oid
				and prpubid = p.oid))) as is_published
	from pg_class c join pg_class r on r.oid = coalesce(pg_partition_root(c.oid), c.oid)
		join pg_namespace n on n.oid = r.relnamespace
	where (c.relkind in ('r', 'p') or (c.relkind = 'f' and c.relispartition)) and c.relpersistence <> 't'
		and c.oid >= 16384
		and c.relname !~ '^_instar' and n.nspname <> '_instar'
), leaves as (
	select t.*, case
		when relreplident = 'f' or not (is_followed or $4::boolean) then null
		when relreplident = 'i' and exists (select from pg_index where indrelid = t.oid and indisreplident
			and indisvalid) then
			case when is_followed and takes_full then 'its identity is an index' end
		when relreplident <> 'd' or not has_key then
			'it has no usable key, and would refuse UPDATE once published'
				|| case when is_followed then '' else ', though it is not followed' end
		when not is_followed or not takes_full then null
		when not $4::boolean then 'no trigger would see its key being dropped'
		when $5::boolean then 'a target has "where"'
		when $3::boolean and reltoastrelid <> 0 then 'a target needs whole rows'
		when generated <> '{}' then 'it has a generated column'
		end as reason
	from tables t, lateral (select not has_column_list
		and (generated = '{}' or current_setting('server_version_num')::integer < 180000) as takes_full) facts
	where relkind = 'r' and relpersistence = 'p'
), roots as (
	select * from tables where is_followed and is_root and relpersistence = 'p'
)
select 'change', format('Sets REPLICA IDENTITY FULL on table %s: %s.', name, reason), null
	from leaves where reason is not null

union all
select 'change', format('Adds table %s to the publication.', name), null
from leaves where is_followed and not is_published and not $4::boolean

union all
select 'problem', format('Table %s cannot be published, as role %I does not own it.', name, current_user),
	format('Exclude it, run ALTER TABLE %s OWNER TO %I, or have a superuser run what "instar check --sql" prints.',
		name, current_user)
from leaves
where is_followed and not $4::boolean and (reason is not null or not is_published) and not pg_has_role(relowner, 'usage')

union all
select 'problem', format('Table %s has no usable key, and %s: once published, it would refuse UPDATE and DELETE.', name,
		case when has_column_list then 'a publication lists its columns' else 'has a virtual generated column' end),
	'Give it a primary key.'
from leaves where (reason is not null or relreplident = 'f') and (is_followed or $4::boolean) and not has_key
	and (has_column_list or 'v' = any (generated))

union all
select distinct 'problem', format('Role %I may not use schema %s.', current_user, relnamespace::regnamespace),
	format('GRANT USAGE ON SCHEMA %s TO %I;', relnamespace::regnamespace, current_user)
from roots where not has_schema_privilege(relnamespace, 'usage')

union all
select 'problem', format('Role %I may not read table %s.', current_user, name),
	format('GRANT SELECT ON %s TO %I;', name, current_user)
from roots where not has_table_privilege(oid, 'select')

union all
select 'problem', format('Row-level security hides rows of table %s from role %I.', name, current_user),
	format('ALTER ROLE %I BYPASSRLS;', current_user)
from roots where row_security_active(oid)

union all
select 'problem', format('Partition %s of table %s is unlogged or foreign, so its changes are in no log.', name, root_name),
	'Make it logged, detach it, or exclude the table.'
from tables where is_followed and not is_root and has_logged_root
	and (relkind = 'f' or (relkind = 'r' and relpersistence = 'u'))

union all
select 'warning', format('Table %s is unlogged, and will not be followed.', name),
	format('Exclude it, or run ALTER TABLE %s SET LOGGED.', name)
from tables where is_followed and is_root and relpersistence = 'u'

union all
select 'warning', format('Role %I may not read sequence %s, which "instar quiesce" hands to a PostgreSQL target.',
	current_user, s.oid::regclass),
	format('GRANT SELECT ON SEQUENCE %s TO %I;', s.oid::regclass, current_user)
from pg_class s
where case when s.relkind = 'S' then not has_sequence_privilege(s.oid, 'select') end and s.oid in (
	select objid from pg_depend join roots r on r.oid = refobjid
	where classid = 'pg_class'::regclass and refclassid = 'pg_class'::regclass and deptype = 'i'
	union select refobjid from pg_depend join pg_attrdef d on d.oid = objid join roots r on r.oid = adrelid
	where classid = 'pg_attrdef'::regclass and refclassid = 'pg_class'::regclass)

union all
select 'warning', format('In "tables", %s matches no table yet.',
	replace(regexp_replace(pattern, '(?<!\\)%', '*', 'g'), '\', '')),
	'Names are matched as the catalog has them, in their letter case and without quotes.'
from unnest($1::text[]) pattern where pattern <> '%' and not exists (select from tables where root_name like pattern)

order by 1, 2
