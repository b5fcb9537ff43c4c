#!/usr/bin/perl
# metrics.t - /metrics and /healthz, the lag that they tell, and the alert rules and dashboard that use them
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Cpanel::JSON::XS qw(decode_json);
use File::Spec;
use HTTP::Tiny;
use IO::Socket::IP;
use List::Util qw(uniq);
use Test::Instar::Server;

my $HTTP = HTTP::Tiny->new(proxy => undef, http_proxy => undef, https_proxy => undef);
my $PROMTOOL =
	Test::Instar::Process->run([ File::Spec->rel2abs('etc/install-packages'), '--promtool' ])->stdout =~ s/\n//r;
my $SHOP = 'pipeline="shop"';

sub free_port () {
	state @reservations;
	push @reservations, Test::Instar::Server->new('metrics');
	return $reservations[-1]->port;
}

sub listen_on ($shop, $address) {
	return $shop->service->config->{metrics_listen} = $address;
}

sub get ($address, $path) {
	return $HTTP->get("http://$address$path");
}

# By series.
sub samples ($address) {
	return { get($address, '/metrics')->{content} =~ /^instar_(.*) (\S+)$/mg };
}

sub reload ($shop) {
	$shop->service->write_config;
	return $shop->service->command('reload');
}

scenario 'what is measured' => sub ($shop) {
	my $address = listen_on($shop, '127.0.0.1:' . free_port());
	$shop->add_sqlite('local', on_ddl => 'ignore');
	$shop->source->run(qq{CREATE TABLE "a""b\\c\nd" (id integer PRIMARY KEY)});
	$shop->start;
	is(samples($address)->{"source_ddl_total{$SHOP}"}, 0, 'tables that were found are no schema changes');
	$shop->replicate(q{INSERT INTO orders VALUES (2, 'jam', 1)}, 'ALTER TABLE orders ADD note text',
		'ALTER TABLE orders DROP note', qq{ALTER TABLE "a""b\\c\nd" ADD note text});
	my %expected = (
		qq/pipeline_state{$SHOP,state="running"}/ => 1,
		qq/pipeline_state{$SHOP,state="halted"}/ => 0,
		qq/target_rows_total{$SHOP,target="local"}/ => 2,
		qq/target_ignored_ddl_total{$SHOP,target="local"}/ => 3,
		qq/table_ddl_total{$SHOP,table="public.orders"}/ => 2,
		qq/table_ddl_total{$SHOP,table="public.a\\"b\\\\c\\nd"}/ => 1,
		qq/source_ddl_total{$SHOP}/ => 3,
		qq/journal_limit_bytes{$SHOP}/ => 10 * 1024**3,
	);
	is_deeply({ samples($address)->%{ keys %expected } }, \%expected, 'states and counters, with names escaped');
	ok(holds_soon(sub { samples($address)->{"source_log_held_bytes{$SHOP}"} }), 'the log that the source holds');

	my $text = get($address, '/metrics')->{content};
	my $file = write_file($shop->service->path('metrics'), $text);
	exits(Test::Instar::Process->run([ 'sh', '-c', '"$0" check metrics <"$1"', $PROMTOOL, $file ]), 0,
		'promtool accepts them');
	my %offered = map { $_ => 1 } $text =~ /^# TYPE (\S+)/mg;
	for my $user (qw(etc/monitoring/alerts.yml etc/monitoring/dashboard.json docs/monitoring.md)) {
		my @used = uniq read_file($user) =~ /\b(instar_[a-z_]+)/g;
		ok(@used > 10 && !grep({ !$offered{$_} } @used), "$user names only metrics that exist");
	}
	mentions(read_file('docs/monitoring.md'), [ keys %offered ], 'the manual has every metric');

	$shop->crash('local');
	$shop->catch_up;
	is(samples($address)->{qq/target_restarts_total{$SHOP,target="local"}/}, 1, 'a restart is counted');
	is(get($address, '/')->{status}, 404, 'another path is not found');
	is($HTTP->post("http://$address/metrics")->{status}, 405, 'another method is refused');

	my @idle = map { IO::Socket::IP->new($address) or die "cannot connect: $!\n" } 1 .. 300;
	print { $idle[-1] } "GET /metrics HTTP/1.1\r\nHost:";
	print { $idle[-2] } "\x00\xff nonsense\r\n\r\n";
	is(get($address, '/healthz')->{content}, "ok\n", 'idle, slow and rude clients lock nobody out');
	cmp_ok(scalar(() = glob '/proc/' . $shop->service->process->pid . '/fd/*'), '<', 100, 'nor use up descriptors');
};

scenario 'the address changes on reload' => sub ($shop) {
	my ($port, $other_port) = (free_port(), free_port());
	my $taken = IO::Socket::IP->new(LocalHost => '127.0.0.1', Listen => 1);
	$shop->add_feed;
	$shop->start;
	for my $address ("127.0.0.1:$port", "localhost:$port", "127.0.0.1:$other_port") {
		listen_on($shop, $address);
		reload($shop)->must_succeed;
		is(get($address, '/healthz')->{status}, 200, 'it answers at ' . $address =~ s/:\d+//r);
	}
	ok(!IO::Socket::IP->new("127.0.0.1:$port"), 'the former port is closed');

	listen_on($shop, '127.0.0.1:' . $taken->sockport);
	$shop->add_sibling('depot', source => $shop->source)->add_feed;
	mentions(reload($shop)->stderr, [ 'metrics_listen', 'in use' ], 'a port that is taken fails the reload');
	is_deeply([ samples("127.0.0.1:$other_port")->@{qw(last_reload_successful abandoned_pipelines)} ], [ 0, 0 ],
		'which the former address still tells, and of which nothing is left');
	delete $shop->service->config->{pipelines}{depot};
	for my $wrong ('9187', '127.0.0.1', '127.0.0.1:0', '127.0.0.1:65536', '::1:9187', 'http://localhost:9187') {
		listen_on($shop, $wrong);
		like(reload($shop)->stderr, qr/instar.yaml:\d+: metrics_listen must be HOST:PORT/, "$wrong is refused");
	}

	listen_on($shop, "[::1]:$port");
	if (IO::Socket::IP->new(LocalHost => '::1', Listen => 1)) {
		reload($shop)->must_succeed;
		is(get("[::1]:$port", '/healthz')->{status}, 200, 'it answers over IPv6');
	} else {
		mentions(reload($shop)->stderr, ["listen on metrics_listen [::1]:$port"], 'there is no IPv6 here');
	}
	delete $shop->service->config->{metrics_listen};
	reload($shop)->must_succeed;
	ok(!IO::Socket::IP->new("127.0.0.1:$other_port"), 'without the key nothing listens');
};

scenario 'lag and health when something is in the way' => sub ($shop) {
	my $address = listen_on($shop, '127.0.0.1:' . free_port());
	my %pipelines = map { $_ => $shop->add_sibling($_, source => $shop->source) } qw(halted stopped stuck);
	my $cut_off = $pipelines{cut_off} = $shop->add_sibling('cut_off');
	my $lag_of = sub ($name) { samples($address)->{qq/target_lag_seconds{pipeline="$name",target="local"}/} };
	$_->add_sqlite('local') for $shop, values %pipelines;
	$pipelines{halted}->configure_source(on_ddl => 'halt');
	$shop->service->config->{long_retry} = '0s';
	$shop->start;
	$_->catch_up for values %pipelines;

	$pipelines{stopped}->command('stop')->must_succeed;
	is(get($address, '/healthz')->{status}, 200, 'a pipeline that was stopped is healthy');
	my $stuck = $pipelines{stuck}->worker_pid('local') or die "no writer\n";
	kill 'STOP', $stuck;
	$shop->source->run('ALTER TABLE orders ADD note text');
	my $database = $cut_off->source->value('SELECT current_database()');
	$shop->source->run(qq{ALTER DATABASE "$database" ALLOW_CONNECTIONS false});
	$cut_off->crash('source');
	ok(holds_soon(sub { $lag_of->($_) > 3.5 }), "lag grows in the pipeline that is $_") for sort keys %pipelines;
	ok(holds_soon(sub { $lag_of->('shop') == 0 }), 'but not where the source is merely idle');
	kill 'CONT', $stuck;
	my $health = get($address, '/healthz');
	is_deeply([ $health->{status}, sort split /\n/, $health->{content} ],
		[ 503, 'cut_off: retrying', 'halted: halted' ], '/healthz names those that need somebody');
	ok(!exists samples($address)->{'source_log_held_bytes{pipeline="cut_off"}'}, 'what is not known has no sample');

	$shop->source->run(qq{ALTER DATABASE "$database" ALLOW_CONNECTIONS true});
	$cut_off->command('resume');
	ok(holds_soon(sub { $lag_of->('cut_off') == 0 }), 'lag ends once the source is back, with nothing new');
};

scenario 'the alert rules and the dashboard' => sub ($shop) {
	my $cases = File::Spec->rel2abs('t/fixtures/alerts-test.yml');
	exits(Test::Instar::Process->run([ $PROMTOOL, qw(test rules), $cases ]), 0, 'each alert fires when it should');
	mentions(read_file($cases), [ read_file('etc/monitoring/alerts.yml') =~ /alert: (\w+)/g ], 'each has a case');

	my @queries = map { $_->{targets}->@* } decode_json(read_file('etc/monitoring/dashboard.json'))->{panels}->@*;
	$_->{expr} =~ s/\$__rate_interval/1m/g for @queries;
	my @rules = map { { record => "query$_", expr => $queries[$_]{expr} } } keys @queries;
	my $file = write_file($shop->service->path('queries.yml'),
		Cpanel::JSON::XS::encode_json({ groups => [ { name => 'dashboard', rules => \@rules } ] }));
	exits(Test::Instar::Process->run([ $PROMTOOL, qw(check rules), $file ]), 0, 'the panels ask in PromQL');
};

done_testing;
