#!/usr/bin/perl
# privacy-rules.t - a privacy rule that names nothing lets nothing through, and one that names something keeps to it
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Test::Instar::Privacy qw(hashed replayed_rows rules_for shows_nowhere);

my $CARDS = <<~'SQL';
	ALTER TABLE orders ADD card_number text;
	UPDATE orders SET card_number = 'private-1';
	SQL

sub leaking_files ($shop) {
	return [ grep { read_file($_) =~ /private-\d/ } $shop->service->state_files ];
}

scenario 'mistakes in the file' => sub ($shop) {
	my $feed = $shop->add_feed;
	my @mistakes = (
		[ { hash => ['item'] }, 'hash_key' ],
		[ { where => {} }, 'where is empty' ],
		[ { where => ['item'] }, 'must be a mapping' ],
		[ { where => { item => [] } }, 'needs a list' ],
		[ { where => { item => { not => 'tea' } } }, 'needs a list' ],
		[ { where => { item => 'tea, jam' } }, 'comma' ]);
	for my $mistake (@mistakes) {
		$shop->configure_targets([$feed], map => { orders => $mistake->[0] });
		$shop->service->write_config;
		my $run = $shop->service->command('run');
		like($run->status . ' ' . $run->output, qr/^2 .*instar\.yaml:\d+: .*$mistake->[1]/, $mistake->[1]);
	}
};

scenario 'names that the source has never had' => sub ($shop) {
	my $feed = $shop->add_feed;
	my @mistakes = (
		[ { orders => { hash => ['card_numbr'] } }, [], qw(hash card_numbr "card_number") ],
		[ { orders => { omit => ['Card_Number'] } }, [], qw(omit "card_number") ],
		[ { orders => { only => [qw(id itme)] } }, [], qw(only "item") ],
		[ { orders => { where => { quantiy => [1] } } }, [], qw(where "quantity") ],
		[ { 'public.order' => { omit => ['card_number'] } }, [], qw(public.order "public.orders") ],
		[ {}, ['*.cardnumber'], qw(omit "card_number") ],
		[ {}, ['ordres.card*'], qw(omit orders") ],
		[ {}, ['*.card_nubmer*'], qw(omit "card_number") ]);
	$shop->source->run($CARDS);
	for my $mistake (@mistakes) {
		my ($map, $omit, @words) = @$mistake;
		$shop->configure_targets([$feed], rules_for(%$map));
		$shop->configure_source(omit => $omit);
		$shop->service->start;
		mentions($shop->rests('halted'), \@words, "the halt has @words");
		$shop->service->stop;
	}
	is_deeply([ leaking_files($shop), $feed->summary ], [ [], [] ], 'no row has left the source');

	$shop->configure_targets([$feed], rules_for(cards => { hash => ['number'] }, gone => { table => 'other' }));
	$shop->start(omit => [qw(*.card_number *.password* vault_*.pin)], exclude => ['cards']);
	is_deeply($feed->summary, ['SELECT 1'], 'wildcards, and rules of excluded tables, may be ahead of the source');
	mentions($shop->service->log_text, ['*.password*'], 'such a wildcard is worth a warning');
	$shop->replicate(q{ALTER TABLE orders ADD password text DEFAULT 'private-default'},
		q{ALTER TABLE orders ADD note text; INSERT INTO orders VALUES (2, 'jam', 1, 'private-3')});

	$shop->service->stop;
	$shop->source->run(q{INSERT INTO orders VALUES (3, 'rum', 1, 'private-4')});
	$shop->configure_source(omit => [qw(*.card_numbr *.password*)]);
	$shop->service->start;
	mentions($shop->rests('halted'), ['card_numbr'], 'a rule that is spoilt later halts too');
	$shop->restart(omit => [qw(*.card_number *.password*)]);
	is_deeply($feed->summary(OperationName => 'INSERT'), [ 'INSERT 2', 'INSERT 3' ],
		'once it is mended, no row is lost');
	is_deeply(leaking_files($shop), [], 'and no value or statement with one is in the state directory');
	shows_nowhere([$feed], 'private-', 'nor on the target');
};

scenario 'the text of a script comes with each of its statements' => sub ($shop) {
	my $feed = $shop->add_feed('feed', rules_for(orders => { omit => ['item'] }));
	my $harmless = 'CREATE TABLE parts (id integer REFERENCES orders ON DELETE CASCADE)';
	$shop->start(omit => ['*.password*']);
	$shop->replicate(
		'ALTER TABLE orders DROP item',
		q{CREATE TABLE one (); CREATE TABLE users (Password_1 text DEFAULT 'hidden')},
		q{CREATE TABLE two (); ALTER TABLE orders ADD item text DEFAULT 'hidden'},
		'CREATE VIEW logins AS TABLE users',
		q{CREATE TABLE three (); INSERT INTO logins VALUES ('private-2')}, $harmless);
	is_deeply(leaking_files($shop), [], 'the history has no value that was given to a view');
	shows_nowhere([$feed], qr/private-|hidden/, 'nor has a feed, nor the default of a column to come');
	mentions($feed->text, [$harmless], 'other statements are shown');
};

scenario 'check' => sub ($shop) {
	$shop->add_feed('feed', rules_for(orders => { hash => ['itme'], where => { quantity => ['many'] } }));
	$shop->configure_source(omit => [qw(orders.quantiy *.password*)]);
	$shop->service->write_config;
	my $check = $shop->service->command('check');
	exits($check, 1, 'it fails before the first start');
	mentions($check->output, [ '"itme"', '"item"', '"many"', '"orders.quantiy"', '"*.password*"', '3 problems' ],
		'and names every mistake');
};

scenario 'rules that are ahead of the stream' => sub ($shop) {
	my %rules = rules_for(orders => { hash => ['card_number'], where => { quantity => [2] } });
	my $targets = [ $shop->add_sqlite('local', %rules), $shop->add_feed('feed', %rules) ];
	$shop->source->run($CARDS, 'ALTER TABLE orders ADD pin text');
	$shop->start(omit => ['orders.pin']);
	$shop->service->stop;
	$shop->source->run(<<~'SQL');
		INSERT INTO orders VALUES (2, 'jam', 2, 'private-2', 'private-pin'), (3, 'private-3', 1, NULL, NULL);
		ALTER TABLE orders RENAME card_number TO payment;
		ALTER TABLE orders RENAME quantity TO amount;
		ALTER TABLE orders RENAME pin TO code;
		ALTER TABLE orders RENAME TO sales;
		ALTER TABLE sales ADD holder text;
		INSERT INTO sales VALUES (4, 'rum', 2, 'private-4', 'private-pin', 'private-5');
		SQL
	$shop->configure_targets($targets,
		rules_for(sales => { hash => ['payment'], omit => ['holder'], where => { amount => [2] } }));
	$shop->start(omit => ['sales.code']);
	rows_are($targets->[0], 'SELECT id, payment FROM sales', [ map { "$_|" . hashed("private-$_") } 1, 2, 4 ],
		'rules may be renamed with their columns while the service is down');
	shows_nowhere($targets, 'private-', 'the backlog is as private as before');
	is_deeply($targets->[1]->summary(OperationName => 'SELECT'), ['SELECT 1'], 'and nothing is copied again');

	$shop->replicate('ALTER TABLE sales DROP holder');
	$shop->restart;
	is($shop->status->{state}, 'running', 'a rule may name a column of the past');

	kill 'STOP', $shop->worker_pid('feed');
	$shop->source->run(q{INSERT INTO sales VALUES (5, 'gin', 2, 'private-6')},
		'ALTER TABLE sales RENAME payment TO holder');
	rows_become($targets->[0], q{SELECT count(*) FROM pragma_table_info('sales') WHERE name = 'payment'}, [0],
		'one target passes a rename');
	$shop->service->crash;
	$shop->configure_targets($targets, rules_for(sales => { omit => ['holder'] }));
	$shop->start;
	shows_nowhere([ $targets->[1] ], 'private-6', 'to a name of the past, which binds the backlog of the other');
};

scenario 'an online schema change' => sub ($shop) {
	my $targets = $shop->add_sql_targets(rules_for(orders => { hash => ['item'], where => { quantity => [2] } }));
	$shop->source->run(q{INSERT INTO orders VALUES (2, 'jam', 1)});
	$shop->start;
	$shop->replicate('CREATE TABLE orders_new (LIKE orders INCLUDING ALL)', 'INSERT INTO orders_new TABLE orders');
	$shop->replicate('ALTER TABLE orders RENAME TO orders_old; ALTER TABLE orders_new RENAME TO orders',
		q{INSERT INTO orders VALUES (3, 'rum', 2), (4, 'gin', 1)});
	rows_are($targets, 'SELECT id, item FROM orders', [ '1|' . hashed('tea'), '3|' . hashed('rum') ],
		'the rules bind the table that takes the name, and the rows that it brings');
	rows_are($targets, 'SELECT id, item FROM orders_old', [ '1|' . hashed('tea') ], 'and stay with the other');
};

scenario 'what replaces something that was renamed, and a partition that is detached' => sub ($shop) {
	my $feed = $shop->add_feed('feed', rules_for(orders => { hash => ['item'] }, logins => { omit => ['mail'] }));
	$shop->source->run($CARDS, <<~'SQL');
		CREATE TABLE logins (id integer PRIMARY KEY, mail text, address text) PARTITION BY RANGE (id);
		CREATE TABLE early PARTITION OF logins FOR VALUES FROM (0) TO (10) PARTITION BY RANGE (id);
		CREATE TABLE earliest PARTITION OF early FOR VALUES FROM (0) TO (5);
		INSERT INTO logins VALUES (1, 'hidden', 'private-2');
		CREATE TABLE stock (id integer PRIMARY KEY, item text);
		SQL
	$shop->start(omit => [qw(orders.card_number logins.address)], exclude => ['*_new']);
	$shop->replicate('ALTER TABLE logins RENAME mail TO email', 'ALTER TABLE logins DETACH PARTITION early');
	$shop->replicate(<<~'SQL');
		ALTER TABLE orders RENAME item TO thing;
		ALTER TABLE orders RENAME card_number TO card;
		ALTER TABLE orders RENAME TO spare;
		ALTER TABLE spare RENAME TO sales;
		ALTER TABLE stock RENAME TO spare;
		CREATE TABLE sales_new (LIKE sales INCLUDING ALL);
		ALTER TABLE sales RENAME TO sales_old;
		ALTER TABLE sales_new RENAME TO sales;
		ALTER TABLE sales_old DROP thing;
		ALTER TABLE sales_old ADD thing text;
		SQL
	$shop->replicate(<<~'SQL');
		INSERT INTO sales VALUES (2, 'hidden', 1, 'private-3');
		UPDATE sales_old SET thing = 'hidden';
		INSERT INTO spare VALUES (1, 'open');
		SQL
	is_deeply([ map { replayed_rows($feed, @$_)->@* } [qw(early id)], [qw(sales thing)], [qw(spare item)] ],
		[ 1, hashed('hidden'), 'open' ], 'rows arrive, and a spare name passes no rule on');
	shows_nowhere([$feed], qr/hidden|private-/, 'the rules bind them all');
};

done_testing;
