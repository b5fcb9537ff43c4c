-- What a target lacks, as kind, text and fix.
select 'problem', 'The server is a standby.', 'Point "url" at the primary.' where pg_is_in_recovery()

union all
select 'problem', 'Transactions are read-only by default.',
	format('ALTER ROLE %I IN DATABASE %I SET default_transaction_read_only = off;', current_user, current_database())
where current_setting('default_transaction_read_only')::boolean

union all
select 'problem', 'There is no schema public, where instar keeps its checkpoint.',
	format('CREATE SCHEMA public AUTHORIZATION %I;', current_user)
where to_regnamespace('public') is null

union all
select 'problem', format('Role %I may not create tables in schema public.', current_user),
	format('GRANT USAGE, CREATE ON SCHEMA public TO %I;', current_user)
from pg_namespace where nspname = 'public' and not (has_schema_privilege(oid, 'create')
	and has_schema_privilege(oid, 'usage'))

union all
select 'warning', 'Every role may create functions and operators in schema public, where instar would come to run them.',
	format('REVOKE CREATE ON SCHEMA public FROM PUBLIC; GRANT CREATE ON SCHEMA public TO %I;', current_user)
from pg_namespace where nspname = 'public' and has_schema_privilege('public', oid, 'create')

union all
select 'warning', format('Role %I may not create schemas, which tables outside public need.', current_user),
	format('Create them for it, or run GRANT CREATE ON DATABASE %I TO %I;', current_database(), current_user)
where not has_database_privilege(current_database(), 'create')

union all
select 'warning', format('Role %I may not create temporary tables, which "instar verify" and tables with no key need.',
	current_user),
	format('GRANT TEMPORARY ON DATABASE %I TO %I;', current_database(), current_user)
where not has_database_privilege(current_database(), 'temporary')

union all
select 'warning', format('Role %I does not own %s of the tables in public, such as %s, and cannot alter those.',
		current_user, count(*), min(oid::regclass::text)),
	format('For each that instar is to write: ALTER TABLE %s OWNER TO %I;', min(oid::regclass::text), current_user)
from pg_class c
where relkind in ('r', 'p') and relnamespace = to_regnamespace('public') and not pg_has_role(relowner, 'usage')
	and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
having count(*) > 0

union all
select 'warning', format('The database''s encoding is %s, which lacks characters that a source may have.', encoding),
	'Create it with ENCODING ''UTF8''.'
from current_setting('server_encoding') encoding where encoding not in ('UTF8', 'SQL_ASCII')
