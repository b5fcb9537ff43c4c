-- Every table gets its identity before the publication exists, each under a brief lock of its own.
do $$
declare
	rel oid;
	options text := case when current_setting('server_version_num')::integer >= 180000
		then 'with (publish_generated_columns = stored)' else '' end;
begin
	for rel in select oid from pg_class c where _instar.is_user_table(c) and _instar.lacks_identity(c) loop
		perform _instar.arrange(rel);
		commit;
	end loop;
	perform pg_advisory_xact_lock(hashtext('_instar'));
	if _instar.is_watched() and not exists (select from pg_publication where pubname = 'instar_changes' and puballtables) then
		begin
			drop publication if exists instar_changes;
			execute 'create publication instar_changes for all tables ' || options;
		exception when insufficient_privilege then
			raise notice 'this role cannot publish all tables: instar will add them one by one';
		end;
	end if;
	if not exists (select from pg_publication where pubname = 'instar_changes') then
		execute 'create publication instar_changes for table _instar.log ' || options;
	end if;
end $$;
