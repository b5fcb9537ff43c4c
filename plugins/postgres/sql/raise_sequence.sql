-- Brings one of the source's sequences to a target. The setting instar.sequence holds it, with the target's columns.
do $$
declare
	mark constant text := 'Made by instar quiesce';
	source constant jsonb := current_setting('instar.sequence');
	settings constant text := format('as %s increment %s minvalue %s maxvalue %s start %s cache %s %s cycle',
		(source ->> 'type')::regtype, source -> 'increment', source -> 'min', source -> 'max', source -> 'start',
		source -> 'cache', case when (source -> 'cycle')::boolean then '' else 'no' end);
	last constant bigint := source ->> 'last';
	called constant boolean := source -> 'called';
	feed record;
	own regclass;
	standing regclass; -- for the source's
	sequences regclass[] := '{}';
	name text;
	state record;
begin
	-- Columns that have a sequence come first, so that the others share it.
	for feed in
		select f.*, c.oid::regclass as relation, c.relowner::regrole as owner, a.atthasdef
			or a.attidentity <> '' as is_fed,
			(select typcategory = 'N' from pg_type where oid = a.atttypid) as is_number, array(
				select s.oid::regclass from pg_class s where s.relkind = 'S' and s.oid in (
					select objid from pg_depend where classid = 'pg_class'::regclass
						and refclassid = classid
						and refobjid = c.oid and refobjsubid = a.attnum and deptype = 'i'
					union select refobjid from pg_depend join pg_attrdef d on d.oid = objid
					where classid = 'pg_attrdef'::regclass and refclassid = 'pg_class'::regclass
						and adrelid = c.oid and adnum = a.attnum)
				order by s.relname <> source ->> 'name', s.oid) as has
		from jsonb_to_recordset(source -> 'feeds') f (schema text, "table" text, "column" text, plain boolean,
			beside boolean)
			join pg_class c on c.oid = to_regclass(format('%I.%I', f.schema, f."table"))
			join pg_attribute a on a.attrelid = c.oid and a.attname = f."column"
		order by is_fed desc, c.oid, a.attnum
	loop
		own := feed.has[1];
		if own is null and standing is null then
			-- Under the source's name, which an application may use, unless that is something else's.
			for attempt in 0 .. 1000 loop
				name := format('%I.%I', case when feed.beside
					or to_regnamespace(quote_ident(source ->> 'schema')) is null
						then feed.schema else source ->> 'schema' end,
					case when attempt = 0 then source ->> 'name'
						else left(source ->> 'name', 14) || '_' || attempt || '_seq' end);
				standing := to_regclass(name);
				exit when standing is null
					or (attempt = 0 and exists (select from pg_sequence where seqrelid = standing)
					and not exists (select from pg_depend where classid = 'pg_class'::regclass
						and objid = standing and deptype in ('a', 'i')));
			end loop;
			if standing is null then
				execute format('create sequence %s %s', name, settings);
				standing := name;
				execute format('comment on sequence %s is %L', standing, mark);
				execute format('alter sequence %s owner to %s', standing, feed.owner);
				perform setval(standing, last, called);
				if feed.beside then
					execute format('alter sequence %s owned by %s.%I', standing, feed.relation,
						feed."column");
				end if;
			end if;
		end if;
		if not feed.is_fed and feed.plain and feed.is_number then
			execute format('alter table %s alter %I set default nextval(%L)', feed.relation, feed."column",
				standing);
		end if;
		standing := coalesce(standing, own);
		sequences := sequences || coalesce(own, standing);
	end loop;

	for own in select distinct unnest(sequences) loop
		execute format('select last_value, is_called, sign(seqincrement) as direction from %s, pg_sequence where seqrelid = $1', own)
			into state using own;
		if obj_description(own, 'pg_class') = mark then
			-- One that columns share must not go with the first of them.
			if cardinality(sequences) > 1 then
				execute format('alter sequence %s owned by none', own);
			end if;
			if state.last_value between (source -> 'min')::bigint and (source -> 'max')::bigint then
				execute format('alter sequence %s %s', own, settings);
			end if;
		end if;
		if (last * state.direction::numeric, called) > (state.last_value * state.direction::numeric,
			state.is_called) then
			perform setval(own, last, called);
		end if;
	end loop;
end $$;
