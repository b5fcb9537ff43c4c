#!/usr/bin/perl
# disk-faults.t - a power cut, a sync that fails and a full disk lose nothing, in the journal or in a file target
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Test::Instar::Bank;
use Test::Instar::Disk;

srand($ENV{SEED} // 1);

# Part of the path of each kind of file that is synced.
my @FILES = qw(.segment history.db-wal chunks/reading shop.db-wal .instar-pending .instar-state-wal shop.jsonl);

sub open_bank ($shop, %settings) {
	my $disk = Test::Instar::Disk->new($shop->service);
	my $targets = $disk->add_targets($shop);
	my $bank = Test::Instar::Bank->new($shop->source);
	$shop->configure(journal_limit => '1MB', %settings);
	$shop->start;
	return ($disk, $bank, $targets);
}

# Rows of many sectors, and for the files that need it a schema change with a copy.
sub work_for ($file, $shop, $bank) {
	state $columns = 0;
	my $alters = $file =~ /history|chunks/;
	return sub {
		$bank->transfer(3000);
		$shop->source->run('ALTER TABLE orders ADD c' . ++$columns . ' float DEFAULT random()') if $alters;
		$alters = 0;
	};
}

scenario 'power cuts' => sub ($shop) {
	my ($disk, $bank, $targets) = open_bank($shop);
	$bank->transfer(100_000) for 1 .. 3;
	$shop->catch_up;
	$disk->cut_power('vanish');
	is_deeply($bank->faults($targets), [], 'what `wait` has seen is on the disk');
	$disk->cut_power('vanish');
	$shop->start;
	for my $file (@FILES) {
		$disk->strike_sync(stall => $file, work_for($file, $shop, $bank));
		$disk->cut_power('tear');
		$bank->transfer;
		$shop->start;
		is_deeply($bank->faults($targets), [], "a cut while $file is synced");
	}
};

# The cache keeps what the disk has refused, so the harm shows only once the cache is gone.
scenario 'a sync that fails, and then a power cut' => sub ($shop) {
	my ($disk, $bank, $targets) = open_bank($shop);
	for my $file (@FILES) {
		$disk->strike_sync(fail => $file, work_for($file, $shop, $bank));
		$bank->transfer;
		$shop->catch_up;
		$disk->cut_power('vanish');
		$shop->start;
		is_deeply($bank->faults($targets), [], $file);
	}
	mentions($shop->service->log_text, [ 'cannot sync', 'Input/output error' ], 'the log has the cause');
};

scenario 'a full disk' => sub ($shop) {
	my ($disk, $bank, $targets) = open_bank($shop);
	for my $room (0, 40_000) {
		$disk->fill(quota => $room);
		$bank->transfer(5000) for 1 .. 3;
		$shop->source->run("ALTER TABLE orders ADD c$room float DEFAULT random()");
		ok($shop->retries_because(qr/No space left|disk is full/), "with $room bytes left, the status says so");
		$disk->make_room;
		$shop->catch_up;
		is_deeply($bank->faults($targets), [], 'it goes on by itself when there is room');
	}
};

scenario 'a disk that the journal has filled while a target was halted' => sub ($shop) {
	my $disk = Test::Instar::Disk->new($shop->service);
	my $target = $shop->add_postgres('replica', on_ddl => 'halt');
	my $bank = Test::Instar::Bank->new($shop->source);
	$shop->configure(journal_limit => '4MB');
	$shop->start;
	$shop->source->run('ALTER TABLE orders ADD note text');
	$shop->rests('halted');
	$disk->fill(capacity => 2 << 20);
	$bank->transfer(100_000) for 1 .. 15;
	ok(holds_soon(sub { $shop->service->log_text =~ /No space left/ }), 'the disk is full');
	$target->run('ALTER TABLE orders ADD note text');
	$shop->go_on('resume');
	is_deeply($bank->faults([$target]), [], 'the journal makes room as the target catches up');
};

done_testing;
