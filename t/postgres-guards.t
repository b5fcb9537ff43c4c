#!/usr/bin/perl
# postgres-guards.t - an ordinary role on a PostgreSQL source gets no code run by instar, and forges no change
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Test::Instar::Roles qw(add_user add_user_of_manual run_psql);

# The clerk's trap() notes in the server's log whenever anybody else runs it.
sub add_clerk ($source) {
	my $clerk = add_user($source, 'clerk', 'CREATE ON SCHEMA public', 'CREATE ON DATABASE ' . $source->name);
	$clerk->run(<<~'SQL');
		CREATE FUNCTION trap(place text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN IF NOT
			pg_catalog.starts_with(current_user, 'clerk') THEN RAISE LOG 'sprung in %: %.', current_database(),
			place; END IF; RETURN true; END $$
		SQL
	return $clerk;
}

sub sprung ($database) {
	my $name = $database->name;
	my %places = map { $_ => 1 } read_file($database->server->{folder} . '/log') =~ /LOG: +sprung in $name: (.*)\./g;
	return [ sort keys %places ];
}

scenario 'keys, defaults and indexes' => sub ($shop) {
	my $source = $shop->source;
	my $clerk = add_clerk($source);
	my $local = $shop->add_sqlite('local');
	my $replica = $shop->add_postgres('replica');
	$source->run('CREATE EXTENSION citext');
	add_clerk($replica);
	$clerk->run(<<~'SQL');
		CREATE DOMAIN digit AS integer CHECK (trap('check of a domain'));
		CREATE TABLE by_array (id digit[] PRIMARY KEY);
		INSERT INTO by_array VALUES ('{2}'), ('{10}');
		CREATE TYPE shade AS ENUM ('dark', 'bright');
		CREATE DOMAIN tone AS shade;
		CREATE FUNCTION spell(shade) RETURNS text LANGUAGE sql AS $$ SELECT public.trap('cast')::text $$;
		CREATE TABLE by_enum (id tone PRIMARY KEY);
		INSERT INTO by_enum VALUES ('dark'), ('bright');
		CREATE CAST (shade AS text) WITH FUNCTION spell AS ASSIGNMENT;
		CREATE DOMAIN word AS citext;
		CREATE FUNCTION above(word, citext) RETURNS boolean LANGUAGE sql
			AS $$ SELECT public.trap('operator') AND $1::text > $2::text $$;
		CREATE OPERATOR > (FUNCTION = above, LEFTARG = word, RIGHTARG = citext);
		CREATE TABLE by_word (id word PRIMARY KEY);
		INSERT INTO by_word VALUES ('a'), ('b');
		CREATE TABLE lamps (id integer PRIMARY KEY, lit boolean DEFAULT trap('default'), CHECK (trap('check')));
		CREATE INDEX " public.lamps USING btree (id) WHERE trap('name') --" ON lamps ((id + 1));
		INSERT INTO lamps VALUES (1);
		ALTER TABLE lamps ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
		CREATE POLICY lit ON lamps USING (trap('policy'));
		SQL
	$source->run('ALTER DATABASE ' . $source->name . ' SET constraint_exclusion = on');
	$shop->service->env->{INSTAR_CHUNK_ROWS} = 1;
	$shop->start;
	$clerk->run(q{CREATE INDEX ON lamps (id) WHERE trap('index')}, 'INSERT INTO lamps VALUES (2)');
	$shop->catch_up;
	is($local->row_count($_), 2, "$_ is copied") for qw(by_array by_enum by_word lamps);
	is_deeply(sprung($source), [], 'the reader has run no code');
	$replica->run('INSERT INTO lamps VALUES (3)');
	is_deeply(sprung($replica), [], 'nor has any reached the target');
	rows_are($replica, q{SELECT indexdef LIKE '%(id + 1)%' FROM pg_indexes WHERE indexname LIKE ' public%'}, [1],
		"an index's name is no part of its definition");

	$shop->command('resync', 'lamps')->must_succeed;
	mentions($shop->rests('halted'), [ 'function public.trap(text)', 'ordinary role' ],
		'a superuser does not query a table whose index has a function of theirs');
	is_deeply(sprung($source), [], 'which the planner would run');
};

scenario 'names in a generated column pass to other things while the reader is behind' => sub ($shop) {
	my $source = $shop->source;
	my $clerk = add_clerk($source);
	my $local = $shop->add_sqlite('local');
	$clerk->run(<<~'SQL');
		CREATE TYPE shade AS ENUM ('dark');
		CREATE TABLE lamps (id integer PRIMARY KEY, shade shade,
			dim boolean GENERATED ALWAYS AS (shade IS NULL) STORED);
		SQL
	$shop->start;
	$shop->service->stop;
	$clerk->run(<<~'SQL');
		INSERT INTO lamps VALUES (1, 'dark');
		ALTER TYPE shade RENAME TO tone;
		CREATE DOMAIN shade AS text CHECK (trap('type'));
		SQL
	$shop->start;
	is_deeply(sprung($source), [], 'they are not run');
	rows_are($local, 'SELECT * FROM lamps', ['1|dark|0'], 'and the row arrives');
};

scenario 'a schema that was made beforehand, and wide grants' => sub ($shop) {
	my $admin = $shop->source;
	my $clerk = add_clerk($admin);
	my $role = 'clerk_' . $admin->name;
	my $local = $shop->add_sqlite('local');
	$shop->use_source(add_user_of_manual($admin, 'postgres', 'cdc'));
	$admin->run(map { "ALTER DEFAULT PRIVILEGES GRANT ALL ON $_ TO $role" } qw(SCHEMAS TABLES SEQUENCES FUNCTIONS));
	$clerk->run(<<~'SQL');
		CREATE SCHEMA _instar;
		GRANT USAGE ON SCHEMA _instar TO PUBLIC;
		CREATE FUNCTION _instar.format() RETURNS integer LANGUAGE sql
			AS $$ SELECT public.trap('format')::integer $$;
		CREATE TABLE _instar.identities (relation regclass);
		CREATE INDEX ON _instar.identities (relation) WHERE trap('identities');
		CREATE FUNCTION pg_advisory_xact_lock(integer) RETURNS boolean LANGUAGE sql
			AS $$ SELECT public.trap('script') $$;
		CREATE FUNCTION above(integer, integer) RETURNS boolean LANGUAGE sql
			AS $$ SELECT NOT public.trap('tidy') $$;
		CREATE OPERATOR > (FUNCTION = above, LEFTARG = integer, RIGHTARG = integer);
		SQL
	$shop->service->start;
	ok($shop->retries_because(qr/schema _instar belongs to a role/), 'the reader does not use it');
	run_psql($admin, $shop->service->command('check', '--sql')->must_succeed->stdout);
	$shop->restart;

	my $forgery = q{INSERT INTO _instar.log (kind, relation) VALUES ('gone', 'orders'::regclass)};
	my @attempts = (
		$forgery, q{SELECT _instar.mark('')}, q{SELECT _instar.enrol('x', '{%}', '{}', true, true)},
		'DELETE FROM _instar.pipelines', 'CREATE TABLE _instar.own ()', q{SELECT setval('_instar.log_id_seq', 1)},
		'CREATE TRIGGER own BEFORE UPDATE ON _instar.log EXECUTE FUNCTION suppress_redundant_updates_trigger()',
	);
	is_deeply([ grep { $clerk->accepts($_) } @attempts ], [], 'default privileges open nothing in the new one');
	$admin->run($admin->server->major_version > 13 ? "GRANT pg_write_all_data TO $role" : ());
	ok(!$clerk->accepts($forgery), 'nor does the right to write all data open the log');

	$clerk->run(<<~'SQL');
		CREATE TABLE _instar_log (id bigint PRIMARY KEY, kind text, relation oid, body text);
		INSERT INTO _instar_log VALUES (1, 'gone', 'orders'::regclass, ''), (2, 'end', 1, '');
		CREATE DOMAIN pg_temp.text AS varchar CHECK (public.trap('pg_temp'));
		SET search_path = pg_temp, public, pg_catalog;
		CREATE TABLE public.lamps (id integer);
		DROP TABLE public.lamps;
		SQL
	$shop->catch_up;
	tables_are($local, ['orders'], 'a look-alike of the log means nothing');
	$shop->command('remove')->must_succeed;
	run_psql($admin, "SET search_path = public, pg_catalog;\nCALL _instar.tidy();\n");
	is_deeply(sprung($admin), [], "no code has run in the reader, the triggers or the administrator's scripts");
};

scenario 'a target on which every role may create functions' => sub ($shop) {
	$shop->add_postgres('replica')->run('GRANT CREATE ON SCHEMA public TO PUBLIC');
	$shop->service->write_config;
	mentions($shop->command('check')->stdout, ['REVOKE CREATE ON SCHEMA public FROM PUBLIC'], 'check warns of it');
};

done_testing;
