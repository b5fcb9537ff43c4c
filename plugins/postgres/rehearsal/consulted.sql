-- A table whose rows may decide which DDL the statement $1 runs, by its own text or that of a routine that it calls;
-- and whether it has any DDL.
with recursive code (text, is_body) as (
	select $1::text collate "C", $1 ~* '^do\M'
	union
	select prosrc, true from code, regexp_matches(text, '(?:"([^"]+)"|(\w+))\s*\(', 'g') m
		join pg_proc p on proname = coalesce(m[1], lower(m[2])) and p.oid >= 16384
	where not exists (select from pg_depend where classid = 'pg_proc'::regclass and objid = p.oid and deptype = 'e')
), verdict (has_ddl) as (
	select exists (select from code where is_body and text ~* '\m(alter|create|drop|truncate|execute)\M')
)
select min(relname::text), (select has_ddl from verdict)
from code, regexp_matches(text, '(\mdelete\s+)?\m(?:from|join)\s+(?:only\s+)?(?:[\w"]+\.)?(?:"([^"]+)"|(\w+))', 'gi') m
	join pg_class c on relname = coalesce(m[2], lower(m[3])) and c.oid >= 16384
where m[1] is null and relkind in ('r', 'p', 'v', 'm') and relnamespace <> '_instar'::regnamespace
	and (select has_ddl from verdict)
