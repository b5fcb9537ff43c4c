-- A table's whole description as JSON. Only built-in types are ever cast here: a cast can be its owner's code.

-- Any user can make a type of any depth or breadth. Its members are left out beyond `levels`, or where they would be
-- more than their share of `room`.
create or replace function _instar.describe_type(type oid, modifier integer, levels integer, room integer) returns json
language plpgsql stable as $$
declare
	t pg_type;
	name text := format_type(type, modifier);
	base_modifier integer := modifier;
	fields integer;
begin
	select * into t from pg_type where oid = type;
	while t.typtype = 'd' loop
		base_modifier := t.typtypmod;
		select * into t from pg_type where oid = t.typbasetype;
	end loop;
	if t.typtype = 'c' then
		select greatest(relnatts, 1) into fields from pg_class where oid = t.typrelid;
	end if;
	return json_build_object('name', name, 'oid', type::int8, 'modifier', modifier,
		'base', t.oid::int8, 'base_modifier', base_modifier,
		'base_name', case when t.oid <> type then format_type(t.oid, base_modifier) end,
		'delimiter', case when levels > 0 and t.typoutput = 'array_out'::regproc then t.typdelim::text end,
		'members', case
			when levels = 0 or fields > room then null
			when t.typoutput = 'array_out'::regproc then json_build_array(
				json_build_object('type', _instar.describe_type(t.typelem, base_modifier, levels - 1, room)))
			when t.typtype = 'c' then (
				select coalesce(json_agg(json_build_object('name', attname,
					'type', _instar.describe_type(atttypid, atttypmod, levels - 1, room / fields)) order by attnum), '[]')
				from pg_attribute where attrelid = t.typrelid and attnum > 0 and not attisdropped)
			end);
end $$;

-- The user-defined types that a table uses, each after those that it is made of.
create or replace function _instar.describe_user_types(rel oid) returns json language plpgsql stable as $$
begin
	return (
		with recursive used (type, depth) as (
			select atttypid, 0 from pg_attribute
			where attrelid = rel and attnum > 0 and not attisdropped and atttypid >= 16384
			union
			select part, depth + 1 from used join pg_type t on t.oid = type, lateral (
				select t.typelem
				union all select t.typbasetype
				union all select atttypid from pg_attribute where attrelid = t.typrelid and attnum > 0
				union all select rngsubtype from pg_range where rngtypid = t.oid
				union all select refobjid from pg_depend where t.typtype = 'm' and classid = 'pg_type'::regclass
					and objid = t.oid and refclassid = 'pg_type'::regclass
			) parts (part) where part >= 16384
		)
		select json_agg(json_build_object('oid', t.oid::int8, 'name', t.typname, 'kind', t.typtype::text,
			'schema', (select nspname from pg_namespace where oid = t.typnamespace),
			'extension', (select extname from pg_depend join pg_extension e on e.oid = refobjid
				where classid = 'pg_type'::regclass and objid = t.oid and deptype = 'e'),
			'of_table', (select relkind <> 'c' from pg_class where oid = t.typrelid),
			'over', case t.typtype when 'd' then format_type(t.typbasetype, t.typtypmod)
				else (select format_type(rngsubtype, null) from pg_range where rngtypid = t.oid) end,
			'parts', case t.typtype
				when 'e' then (select json_agg(json_build_object('id', oid::int8, 'name', enumlabel)
					order by enumsortorder) from pg_enum where enumtypid = t.oid)
				when 'c' then (select json_agg(json_build_object('id', attnum, 'name', attname,
					'type', format_type(atttypid, atttypmod)) order by attnum)
					from pg_attribute where attrelid = t.typrelid and attnum > 0 and not attisdropped)
				end) order by depth desc, t.oid)
		from (select type, max(depth) as depth from used group by type) deepest join pg_type t on t.oid = type
		where t.typoutput <> 'array_out'::regproc and t.typtype <> 'm');
end $$;

-- The WAL leaves generated columns out. This gives a query that computes one from its inputs, and what it runs.
create or replace function _instar.describe_generator(a pg_attribute, tree pg_node_tree) returns json
language plpgsql stable as $$
declare
	inputs int2[] := array(select distinct m[1]::int2 from regexp_matches(tree::text, ':varattno (\d+)', 'g') m order by 1);
	objects oid[] := array(select m[1]::oid from regexp_matches(tree::text,
			':(?:funcid|opfuncid|resulttype|consttype|array_typeid|row_typeid) (\d+)', 'g') m
		union select atttypid from pg_attribute where attrelid = a.attrelid and attnum = any (inputs || a.attnum)
		order by 1);
begin
	return (
		select json_build_object('inputs', inputs,
			'query', format('select (%s)::%s from (select %s) inputs', pg_get_expr(tree, a.attrelid),
				format_type(a.atttypid, a.atttypmod),
				string_agg(format('$%s::%s%s as %I', array_position(inputs, i.attnum),
					format_type(i.atttypid, i.atttypmod),
					' collate ' || nullif(i.attcollation, 0)::regcollation::text, i.attname), ', ')),
			'objects', objects::text,
			'names', array(select oid::regprocedure::text from pg_proc where oid = any (objects) and oid >= 16384
				union select oid::regtype::text from pg_type where oid = any (objects) and oid >= 16384
				order by 1)::text)
		from pg_attribute i where i.attrelid = a.attrelid and i.attnum = any (inputs));
end $$;

-- `stamp` changes whenever a statement alters the column. A partitioned table's old rows lie in its `leaf`.
create or replace function _instar.describe_columns(rel oid, leaf oid) returns json language plpgsql stable as $$
begin
	return (
		select json_agg(json_build_object('id', a.attnum, 'name', a.attname,
			'type', _instar.describe_type(a.atttypid, a.atttypmod, 64, 100000), 'collation', a.attcollation::int8,
			'not_null', a.attnotnull and not exists (select from pg_constraint where conrelid = rel
				and contype = 'n' and not convalidated and conkey = array[a.attnum]),
			'stamp', a.xmin::text || a.ctid::text,
			'default', case when a.attgenerated = '' then pg_get_expr(d.adbin, rel) end,
			'generator', case when a.attgenerated <> '' then _instar.describe_generator(a, d.adbin) end,
			'fill', (select array_to_string(l.attmissingval, '') from pg_attribute l
				where l.attrelid = leaf and l.attname = a.attname and l.atthasmissing)) order by a.attnum)
		from pg_attribute a left join pg_attrdef d on d.adrelid = rel and d.adnum = a.attnum
		where a.attrelid = rel and a.attnum > 0 and not a.attisdropped);
end $$;

-- An index that is more than plain columns comes as its definition, and only if all that it uses is built in.
create or replace function _instar.describe_indexes(rel oid) returns json language plpgsql stable as $$
begin
	return (
		select json_agg(json_build_object('name', c.relname, 'unique', i.indisunique and i.indimmediate,
			'columns', case when plain then keys else array(
				select k from unnest(i.indkey::int2[]) k where k > 0 union
				select m[1]::int2 from regexp_matches(concat(i.indexprs, i.indpred), ':varattno (\d+)', 'g') m
				order by 1) end,
			'native', case when not plain then substr(definition, strpos(definition, heading) + length(heading) - 6) end)
			order by c.relname)
		from pg_index i join pg_class c on c.oid = i.indexrelid join pg_am am on am.oid = c.relam,
			lateral (select array(select unnest((i.indkey::int2[])[0:i.indnkeyatts - 1])) as keys,
				am.amname = 'btree' and i.indexprs is null and i.indpred is null and not exists (
					select from pg_opclass where oid = any (i.indclass::oid[]) and not opcdefault) as plain,
				-- From behind the index's name, which could itself hold the heading.
				substr(pg_get_indexdef(i.indexrelid), length(format('CREATE %sINDEX %I ',
					case when i.indisunique then 'UNIQUE ' end, c.relname))) as definition,
				' ' || rel::regclass::text || ' USING ' as heading) facts
		where i.indrelid = rel and i.indisvalid and not i.indisprimary and (plain or not exists (
			select from pg_depend where classid = 'pg_class'::regclass and objid = i.indexrelid
				and refclassid not in ('pg_class'::regclass, 'pg_constraint'::regclass))));
end $$;

create or replace function _instar.is_published(rel oid) returns boolean language plpgsql stable as $$
begin
	return exists (select from pg_publication p where pubname = 'instar_changes' and (puballtables
		or exists (select from pg_publication_rel where prrelid = rel and prpubid = p.oid)));
end $$;

-- NULL for what is no user's table. The text starts with its own digest.
create or replace function _instar.describe(rel oid) returns text language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set datestyle = 'ISO, YMD' set intervalstyle = postgres set timezone = 'UTC'
set extra_float_digits = 3 set bytea_output = hex set lc_monetary = 'C' set standard_conforming_strings = on
set quote_all_identifiers = off set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off
set enable_material = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
	c pg_class;
	key pg_index;
	leaf oid;
	storage numeric;
	description jsonb;
begin
	select * into c from pg_class where oid = rel;
	if not found or not _instar.is_user_table(c) then
		return null;
	end if;
	description := jsonb_build_object('name', c.relname,
		'schema', (select nspname from pg_namespace where oid = c.relnamespace),
		'partitioned', c.relkind = 'p', 'root', case when c.relispartition then pg_partition_root(rel)::oid::int8 end,
		'logged', c.relpersistence = 'p', 'published', c.relkind = 'p' or _instar.is_published(rel),
		'of_extension', exists (
			select from pg_depend where classid = 'pg_class'::regclass and objid = rel and deptype = 'e'));
	if not c.relispartition then
		leaf := rel;
		storage := c.relfilenode::int8;
		if c.relkind = 'p' then
			select min(l.oid), sum(l.relfilenode::int8) into leaf, storage
			from _instar.family(rel) member join pg_class l on l.oid = member and l.relkind = 'r';
		end if;
		select * into key from pg_index where indrelid = rel and indisprimary and indisvalid;
		description := description || jsonb_build_object('storage', storage::text,
			'columns', _instar.describe_columns(rel, leaf),
			'key', array(select unnest((key.indkey::int2[])[0:key.indnkeyatts - 1])),
			-- A temporal key is an exclusion constraint, and no more identifies a row than a deferrable one.
			'key_deferrable', not key.indimmediate or key.indisexclusion,
			'key_schemas', (select string_agg(distinct opcnamespace::regnamespace::text, ', ') from pg_opclass
				where oid = any (key.indclass::oid[]) and opcnamespace <> 'pg_catalog'::regnamespace),
			'indexes', _instar.describe_indexes(rel), 'types', _instar.describe_user_types(rel));
	end if;
	description := jsonb_strip_nulls(description);
	return encode(substr(sha256(convert_to(description::text, 'UTF8')), 1, 16), 'hex') || description::text;
end $$;
