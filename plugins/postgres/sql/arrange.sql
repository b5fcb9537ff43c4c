-- What a table needs before its changes can be read: a replica identity, and a place in the publication.

create or replace function _instar.is_watched() returns boolean language plpgsql stable as $$
begin
	return (select count(*) = 3 from pg_event_trigger where evtname like '\_instar\_%' and evtenabled = 'A');
end $$;

-- Whether pipelines want the table's rows: NULL if none does, else whether one needs its old rows for them.
create or replace function _instar.demand(rel oid) returns boolean language plpgsql stable as $$
begin
	return (
		select bool_or(p.old_rows or (p.whole_rows and (select reltoastrelid <> 0 from pg_class where oid = rel)))
		from _instar.pipelines p, pg_class c join pg_namespace n on n.oid = c.relnamespace
		where c.oid = coalesce(pg_partition_root(rel), rel) and n.nspname || '.' || c.relname like any (p.tables)
			and not n.nspname || '.' || c.relname like any (p.exclude)
			and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e'));
end $$;

-- Whether FULL would itself make the server refuse an UPDATE: it must be published with all of its columns.
create or replace function _instar.refuses_full(rel oid) returns boolean language plpgsql stable as $$
begin
	return exists (select from pg_publication_rel p where prrelid in (rel, pg_partition_root(rel))
			and to_jsonb(p) ->> 'prattrs' is not null)
		or (current_setting('server_version_num')::integer >= 180000
			and exists (select from pg_attribute where attrelid = rel and attgenerated <> '' and not attisdropped));
end $$;

-- Once published, a table with no usable identity would refuse the application's UPDATE and DELETE.
create or replace function _instar.lacks_identity(c pg_class) returns boolean language plpgsql stable as $$
declare
	demand boolean;
begin
	if c.relkind <> 'r' or c.relpersistence <> 'p' or c.relreplident = 'f' then
		return false;
	end if;
	demand := _instar.demand(c.oid);
	if demand is null and not _instar.is_watched() then
		return false;
	end if;
	if c.relreplident = 'i' and exists (select from pg_index where indrelid = c.oid and indisreplident and indisvalid) then
		return demand is not null and not _instar.refuses_full(c.oid);
	end if;
	if c.relreplident <> 'd' or not exists (
		select from pg_index where indrelid = coalesce(pg_partition_root(c.oid), c.oid)
			and indisprimary and indisvalid and indimmediate and not indisexclusion) then
		return true;
	end if;
	-- With no triggers, nothing could step in when the key is dropped. A generated column is computed from the row.
	return demand is not null and (not _instar.is_watched() or demand
		or exists (select from pg_attribute where attrelid = c.oid and attgenerated <> '' and not attisdropped))
		and not _instar.refuses_full(c.oid);
end $$;

create or replace function _instar.lacks_publication(c pg_class) returns boolean language plpgsql stable as $$
begin
	return c.relkind = 'r' and c.relpersistence = 'p' and not _instar.is_published(c.oid)
		and _instar.demand(c.oid) is not null and exists (select from pg_publication where pubname = 'instar_changes');
end $$;

-- The short time-out keeps the application from queueing behind the lock.
create or replace function _instar.arrange(rel oid) returns void language plpgsql
set search_path = pg_catalog, pg_temp set lock_timeout = '200ms' as $$
declare
	c pg_class;
begin
	select * into c from pg_class where oid = rel;
	if not found or not _instar.is_user_table(c) then
		return;
	end if;
	if _instar.lacks_identity(c) then
		insert into _instar.identities
		values (rel, c.relreplident, (select indexrelid from pg_index where indrelid = rel and indisreplident))
		on conflict (relation) do update set identity = excluded.identity, index = excluded.index;
		execute format('alter table only %s replica identity full', rel::regclass);
	end if;
	if _instar.lacks_publication(c) then
		-- A transaction that is writing already would go on unpublished.
		execute format('lock table only %s in share mode', rel::regclass);
		execute format('alter publication instar_changes add table only %s', rel::regclass);
	end if;
end $$;
