#!/usr/bin/perl
# hosted.t - a source whose role is no superuser, as on hosted PostgreSQL
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

# Hands the source and its table to a role that may do no more than log in and replicate.
sub use_tenant ($shop) {
	my $admin = $shop->source;
	my $role = 'owner_of_' . $admin->name;
	$admin->run(
		"CREATE ROLE $role LOGIN REPLICATION PASSWORD '" . $admin->server->password . q{'},
		'ALTER DATABASE ' . $admin->name . " OWNER TO $role",
		"ALTER TABLE orders OWNER TO $role");
	$shop->use_source($admin->session($role));
	return $admin;
}

my @MIGRATIONS = (
	[ 'an added column',
		q{ALTER TABLE orders ADD state text DEFAULT 'open'; INSERT INTO orders VALUES (2, 'jam', 1)} ],
	[ 'a renamed column', q{ALTER TABLE orders RENAME item TO product; INSERT INTO orders VALUES (3, 'oil', 1)} ],
	[ 'values rewritten by USING', 'ALTER TABLE orders ALTER quantity TYPE integer USING quantity * 12' ],
	[ 'a column dropped and added again', 'ALTER TABLE orders DROP state, ADD state text' ],
	[ 'a new table', 'CREATE TABLE carts (id integer PRIMARY KEY); INSERT INTO carts VALUES (1), (2)' ],
	[ 'a new table without a key', 'CREATE TABLE visits AS SELECT 1 AS page; UPDATE visits SET page = 2' ],
	[ 'rows of the new tables', 'DELETE FROM carts WHERE id = 1; UPDATE visits SET page = 3' ],
	[ 'a renamed table', 'ALTER TABLE carts RENAME TO baskets; INSERT INTO baskets VALUES (3)' ],
	[ 'TRUNCATE', 'TRUNCATE baskets' ],
	[ 'a dropped table', 'DROP TABLE baskets' ],
);

scenario 'polling follows one migration at a time' => sub ($shop) {
	use_tenant($shop);
	my $targets = $shop->add_sql_targets;
	$shop->start;
	mentions($shop->status->{source}{notice}, ['polling'], 'status says that the catalog is polled');
	for my $migration (@MIGRATIONS) {
		$shop->replicate($migration->[1]);
		is_replica($shop->source, $targets, "$migration->[0] is there after wait");
	}
};

scenario 'polling follows migrations made while the service was stopped' => sub ($shop) {
	use_tenant($shop);
	my $targets = $shop->add_sql_targets;
	$shop->start;
	$shop->service->stop;
	$shop->source->run(map { $_->[1] } @MIGRATIONS);
	$shop->start;
	is_replica($shop->source, $targets, 'the target equals the source');
};

scenario 'polling and an omitted column that is renamed' => sub ($shop) {
	use_tenant($shop);
	my $feed = $shop->add_feed;
	$shop->start(omit => ['orders.item']);
	$shop->source->run('ALTER TABLE orders RENAME item TO product', q{INSERT INTO orders VALUES (2, 'private', 1)});
	like($shop->spawn_wait->finish->status, qr/^[03]$/, 'the pipeline follows the rename, or halts in doubt');
	unlike($feed->text, qr/"(?:tea|private)"/, 'the omitted values stay behind');
};

scenario 'check --sql, run once by a superuser' => sub ($shop) {
	my $admin = use_tenant($shop);
	my $targets = $shop->add_sql_targets;
	my $feed = $shop->add_feed;
	$shop->service->write_config;
	my $check = $shop->service->command('check', '--sql');
	exits($check, 0, 'the script is printed without a service');
	is(index($check->stdout, $admin->server->password), -1, 'it holds no password');
	is($admin->value('SELECT count(*) FROM pg_publication'), 0, 'printing it changes nothing');

	utf8::encode(my $script = $check->stdout);
	my @psql = ($admin->server->program('psql'), '--no-psqlrc', '--set=ON_ERROR_STOP=1', '--dbname=' . $admin->url);
	exits(Test::Instar::Process->run([ @psql, '--file=' . write_file($shop->service->path('setup.sql'), $script) ]),
		0, 'psql runs it');
	$shop->start;
	unlike($shop->status->{source}{notice} // '', qr/polling/, 'the catalog is not polled');
	$shop->replicate(map { $_->[1] } @MIGRATIONS);
	is_replica($shop->source, $targets, 'migrations are followed');
	my ($rename) = $feed->events(OperationSubName => 'RenameColumn');
	mentions($rename->{data}[0], ['RENAME item TO product'], 'the triggers report the statements');
};

for my $case (
	[ 'a column dropped and added under its name', undef,
		'ALTER TABLE orders DROP quantity, ADD quantity integer; UPDATE orders SET quantity = 7' ],
	[ 'a dropped NOT NULL', 'ALTER TABLE orders ALTER item SET NOT NULL',
		'ALTER TABLE orders ALTER item DROP NOT NULL; INSERT INTO orders VALUES (2, NULL, 1)' ],
	[ 'a wider key', undef, <<~'SQL' ],
		ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (id, item);
		INSERT INTO orders VALUES (1, 'jam', 1);
		SQL
	[ 'an added enum label', q{CREATE TYPE mood AS ENUM ('sad'); ALTER TABLE orders ADD mood mood}, <<~'SQL' ],
		ALTER TYPE mood ADD VALUE 'glad';
		INSERT INTO orders VALUES (2, 'jam', 1, 'glad');
		SQL
	[ 'swapped column names of a partitioned table', <<~'BEFORE', <<~'SQL' ],
		CREATE TABLE pairs (id integer PRIMARY KEY, a text, b text) PARTITION BY RANGE (id);
		CREATE TABLE pairs_rest PARTITION OF pairs DEFAULT;
		BEFORE
		BEGIN;
		ALTER TABLE pairs RENAME a TO spare;
		ALTER TABLE pairs RENAME b TO a;
		ALTER TABLE pairs RENAME spare TO b;
		COMMIT;
		INSERT INTO pairs (id, a, b) VALUES (1, 'A', 'B');
		SQL
) {
	my ($name, $before, $change) = @$case;
	scenario "polling meets rows after $name" => sub ($shop) {
		use_tenant($shop);
		my $targets = $shop->add_sql_targets;
		$shop->source->run($before // ());
		$shop->start;
		$shop->replicate($change);
		is_replica($shop->source, $targets, 'the target equals the source');
	};
}

scenario 'polling keeps the events after an added column' => sub ($shop) {
	use_tenant($shop);
	my $feed = $shop->add_feed;
	$shop->start;
	$shop->replicate(<<~'SQL');
		ALTER TABLE orders ADD note text;
		DELETE FROM orders;
		INSERT INTO orders VALUES (2, 'jam', 1);
		UPDATE orders SET quantity = 3;
		SQL
	is_deeply($feed->summary, [ 'SELECT 1', 'AddColumn', 'DELETE 1', 'INSERT 2', 'UPDATE 2' ],
		'each arrives once, and nothing is copied');
};

scenario 'polling beside a locked table that is excluded' => sub ($shop) {
	use_tenant($shop);
	my $target = $shop->add_sqlite('local');
	$shop->source->run('CREATE TABLE scratch (id serial PRIMARY KEY)');
	$shop->start(exclude => ['scratch']);
	my $locker = $shop->source->session;
	$locker->run('BEGIN', 'LOCK scratch');
	$shop->replicate('UPDATE orders SET quantity = 3');
	rows_are($target, 'SELECT quantity FROM orders', [3], 'the lock holds nothing up');
	$locker->run('COMMIT');
};

scenario 'polling beside an open transaction' => sub ($shop) {
	my $open = use_tenant($shop)->session;
	my $targets = $shop->add_sql_targets;
	$shop->start;
	$open->run('BEGIN', q{INSERT INTO orders VALUES (2, 'jam', 1)});
	$shop->source->run('ALTER TABLE orders SET (fillfactor = 90)');
	$shop->go_on('resync', 'orders');
	rows_are($targets, 'SELECT id FROM orders', [1], 'a copy does not wait for it');
	$open->run('COMMIT');
	$shop->catch_up;
	is_replica($shop->source, $targets, 'its row arrives when it commits');
};

scenario 'polling beside a table of an extension' => sub ($shop) {
	my $admin = use_tenant($shop);
	my $target = $shop->add_sqlite('local');
	$admin->run('CREATE TABLE units (id integer PRIMARY KEY)', 'ALTER EXTENSION plpgsql ADD TABLE units');
	$shop->start;
	tables_are($target, ['orders'], 'the table, which the role does not own, is left out');
};

done_testing;
