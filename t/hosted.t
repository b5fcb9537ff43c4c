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

done_testing;
