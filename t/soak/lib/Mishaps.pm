# Mishaps - the faults of the soak: each is a name, and code that harms a Site and does what an operator would
package Mishaps;

use v5.36;
use autodie qw(close open seek);
use Carp qw(croak);
use File::Path qw(remove_tree);

use Test::Instar::Poll qw(holds_soon poll_until);
use Test::Instar::Scratch qw(read_file);

my @SYNCED_FILES = qw(.segment history.db-wal chunks/ shop.db-wal .instar-pending .instar-state-wal shop.jsonl);

sub _any_of (@choices) {
	return $choices[ rand @choices ];
}

sub _any_worker ($site) {
	return _any_of('source', map { $_->label } $site->shop->targets->@*);
}

sub _any_proxy ($site) {
	return $site->proxies->{ _any_of(sort keys $site->proxies->%*) };
}

sub _any_served_target ($site) {
	return _any_of(grep { $_->can('server') } $site->shop->targets->@*);
}

sub _endure ($site) {
	$site->work;
	$site->shop->service->ask('wait shop --timeout ' . (1 + int rand 5));
	return;
}

sub _must_be_right ($site) {
	my $faults = $site->settle;
	croak "before the fault: @$faults" if @$faults;
	return;
}

sub _resync_if_halted ($site) {
	my ($status, $text) = $site->shop->service->answer('wait shop --timeout 60');
	return if $status == 0;
	croak "it does not name resync: $text" if $status != 3 || $text !~ /instar resync/;
	$site->shop->go_on('resync');
	$site->bank->skip_feeds($site->shop->targets);

	# A table whose drop the target has missed is archived when another takes its name.
	for my $target (grep { $_->can('run') } $site->shop->targets->@*) {
		$target->run("DROP TABLE $_") for grep { /^stock_archived_/ } keys $target->tables->%*;
	}
	return;
}

# For the pipeline whose memory is watched.
sub churn ($site) {
	$site->shop->source->run('UPDATE stock SET b = b + 1') for 1 .. 5;
	return $site->migrate;
}

sub _freeze ($site) {
	my $worker = _any_worker($site);
	my $pid = $site->shop->worker_pid($worker) or return;
	kill 'STOP', $pid;
	$site->work;
	poll_until("the frozen $worker is gone", sub { !$site->shop->service->is_parent_of($pid) });
	return;
}

# Only the service on the faulty disk may die.
sub _strike_points ($site) {
	my $points = $site->points;
	my @names = grep { $site->disk || !$points->is_in_service($_) } $points->names;
	$points->arm(_any_of(@names), 1 + int rand 4) for 1 .. 3;
	$site->migrate;
	$site->work;
	$points->catch_up;
	$points->disarm;
	return;
}

sub of_workers () {
	return (
		[ 'a worker is killed' => sub ($site) { $site->shop->crash(_any_worker($site)) } ],
		[ 'a worker freezes' => \&_freeze ],
		[ 'fault points strike' => \&_strike_points ],
	);
}

sub _on_network ($harm) {
	return sub ($site) {
		my $proxy = _any_proxy($site);
		$harm->($proxy);
		_endure($site);
		$proxy->heal;
	};
}

sub _swallow_for_good ($site) {
	my $proxy = _any_proxy($site);
	$proxy->swallow_open;
	$site->work;
	$site->points->catch_up;
	return $proxy->heal;
}

sub of_networks () {
	return (
		[ 'connections are cut' => _on_network(sub ($proxy) { $proxy->cut }) ],
		[ 'a network swallows all' => _on_network(sub ($proxy) { $proxy->swallow_all }) ],
		[ 'a network is slow' => _on_network(sub ($proxy) { $proxy->slow(5000) }) ],
		[ 'the answer to a commit is lost' =>
			_on_network(sub ($proxy) { $proxy->lose_next_commit(_any_of(qw(cut swallowed))) }) ],
		[ 'open connections go silent for good' => \&_swallow_for_good ],
	);
}

sub _lock ($site) {
	my $target = _any_served_target($site);
	my $is_postgres = $target->engine eq 'postgres';
	$target->run($is_postgres ? ('BEGIN', 'LOCK TABLE ledger') : 'LOCK TABLES ledger WRITE');
	_endure($site);
	$target->run($is_postgres ? 'COMMIT' : 'UNLOCK TABLES');
	return;
}

sub _set_read_only ($target, $value) {
	return $target->server->run("ALTER SYSTEM SET default_transaction_read_only = $value", 'SELECT pg_reload_conf()')
		if $target->engine eq 'postgres';
	return $target->server->run("SET GLOBAL super_read_only = $value", "SET GLOBAL read_only = $value");
}

# MariaDB lets an administrator write all the same.
sub _make_read_only ($site) {
	my $target = $site->shop->target(_any_of(qw(postgres mysql)));
	_set_read_only($target, 'on');
	_endure($site);
	_set_read_only($target, 'off');
	return;
}

sub _crash_server ($site) {
	my $server = _any_served_target($site)->server;
	$server->crash;
	$site->work;
	return $server->start;
}

sub _restore ($site) {
	my $server = _any_served_target($site)->server;
	$server->back_up;
	$site->work;
	_must_be_right($site);
	$server->restore;
	$site->transfer;
	return _resync_if_halted($site);
}

sub _edit_by_hand ($site) {
	_must_be_right($site);
	my $target = _any_of(grep { $_->can('run') } $site->shop->targets->@*);
	$target->run(_any_of('DELETE FROM accounts', 'DROP TABLE accounts', 'ALTER TABLE accounts DROP COLUMN balance'));
	$site->transfer;
	return _resync_if_halted($site);
}

sub of_targets () {
	return (
		[ 'a target is locked' => \&_lock ],
		[ 'a target is read-only' => \&_make_read_only ],
		[ "a target's server crashes" => \&_crash_server ],
		[ 'a target is restored from a backup' => \&_restore ],
		[ 'a target is edited by hand' => \&_edit_by_hand ],
	);
}

# Not through the socket: the sync that hangs may be the supervisor's.
sub _strike_sync ($site, $how) {
	my $work = sub {
		$site->transfer(2000);
		$site->migrate;
		my $wait = $site->shop->spawn_wait;
		holds_soon(sub { $wait->has_exited }, 1);
		$wait->abort;
	};
	return $site->disk->strike_sync($how, _any_of(@SYNCED_FILES), $work);
}

sub _cut_power ($site) {
	_strike_sync($site, 'stall');
	return $site->disk->cut_power(_any_of(qw(tear vanish)));
}

sub _fail_sync ($site) {
	_strike_sync($site, 'fail');
	$site->transfer;
	$site->points->catch_up;
	return $site->disk->cut_power('vanish');
}

sub _fill_disk ($site) {
	$site->disk->fill(_any_of(qw(capacity quota)), int rand 50_000);
	$site->transfer(5000);
	_endure($site);
	return $site->disk->make_room;
}

sub _flip_bit ($site) {
	_must_be_right($site);
	$site->disk->cut_power('vanish');
	my $segment = _any_of(grep { /[.]segment$/ && -s } $site->shop->service->state_files);
	my $at = int rand -s $segment;
	my $byte = ord substr read_file($segment), $at, 1;
	open my $file, '+<:raw', $segment;
	seek $file, $at, 0;
	print {$file} chr($byte ^ 1 << int rand 8);
	close $file;
	$site->shop->service->start;
	my (undef, $text) = $site->shop->service->answer('wait shop --timeout 60');
	return $text =~ /instar remove/ ? _start_over($site) : _resync_if_halted($site);
}

sub _start_over ($site) {
	$site->disk->cut_power('vanish');
	remove_tree($site->shop->service->state_dir);
	$site->disk->cut_power('vanish');
	$site->shop->service->start;
	return _resync_if_halted($site);
}

sub _delete_state ($site) {
	_must_be_right($site);
	return _start_over($site);
}

sub of_disks () {
	return (
		[ 'the service is killed' => sub ($site) { $site->shop->crash('service') } ],
		[ 'the power is cut' => \&_cut_power ],
		[ 'a sync fails' => \&_fail_sync ],
		[ 'the disk is full' => \&_fill_disk ],
		[ 'a bit of the journal flips' => \&_flip_bit ],
		[ 'state_dir is deleted' => \&_delete_state ],
	);
}

1;
