#!/usr/bin/perl
# damaged-state.t - a damaged journal halts the pipeline, and the way out that it names works
use v5.36;
use lib 't/lib';
use autodie qw(truncate);
use Test::More;
use Test::Instar;

sub segments ($shop) {
	return grep { /\.segment$/ } $shop->service->state_files;
}

sub order ($id, $item = q{'jam'}) {
	return "INSERT INTO orders VALUES ($id, $item, 1)";
}

scenario 'no transaction is left in the journal' => sub ($shop) {
	my $local = $shop->add_sqlite('local');
	$shop->source->run('ALTER TABLE orders ALTER item TYPE text');
	$shop->configure(journal_limit => '1MB');
	$shop->start;
	$shop->replicate(order($_, q{repeat('x', 200000)})) for 2, 3;
	poll_until('the journal is trimmed', sub { join(q{ }, segments($shop)) !~ /01\.segment/ });
	$shop->service->stop;
	truncate $_, 10 for segments($shop);
	$shop->source->run(order(4));
	$shop->service->start;
	$shop->rests('halted');
	mentions($shop->command('status')->stdout, [qw(damaged remove reload resync)], 'it halts, with the way out');
	$shop->command('remove')->must_succeed;
	$shop->service->command('reload')->must_succeed;
	$shop->go_on('resync');
	is_replica($shop->source, $local, 'which works');
	rows_are($shop->source, 'SELECT count(*) FROM pg_replication_slots', [1], 'and leaves no slot behind');
};

# This source can be read again from an earlier place, so the journal grows back.
on_mysql mariadb => sub ($server) {
	scenario_on $server, 'the journal has lost its end' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		$shop->start;
		my ($segment) = segments($shop);
		my $size = -s $segment;
		$shop->replicate(order($_)) for 2 .. 4;
		$shop->service->stop;
		truncate $segment, $size;
		$shop->service->start;
		mentions($shop->rests('halted'), [qw(ahead resync)], 'a target that is further halts');
		for my $id (5 .. 14) {
			my $position = $shop->status->{source}{position};
			$shop->source->run(order($id));
			poll_until('the journal has grown', sub { $shop->status->{source}{position} ne $position });
		}
		$shop->service->stop;
		$shop->service->start;
		mentions($shop->rests('halted'), [qw(ahead resync)], 'also once the journal is longer than before');
		$shop->go_on('resync');
		is_replica($shop->source, $local, 'resync mends it');
	};
};

done_testing;
