-- Each table with its columns and key, in the form of _instar.describe(). It reads the catalog alone, and takes no lock.
select c.oid, json_build_object('name', relname, 'schema', nspname, 'logged', relpersistence = 'p',
	'root', case when relispartition then (select inhparent::int8 from pg_inherits where inhrelid = c.oid) end,
	'of_extension', exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e'),
	'key', (select conkey from pg_constraint where conrelid = c.oid and contype = 'p'),
	'columns', (select json_agg(json_build_object('id', attnum, 'name', attname, 'not_null', attnotnull,
			'type', json_build_object('name', format_type(atttypid, atttypmod), 'oid', atttypid::int8,
				'modifier', atttypmod, 'base', atttypid::int8, 'base_modifier', atttypmod)) order by attnum)
		from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped))
from pg_class c join pg_namespace n on n.oid = relnamespace
where relkind in ('r', 'p') and relpersistence <> 't' and c.oid >= 16384 and relname !~ '^_instar' and nspname <> '_instar'
order by c.oid
