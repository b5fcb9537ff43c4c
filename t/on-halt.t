#!/usr/bin/perl
# on-halt.t - the command that is run when a pipeline needs somebody
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Cpanel::JSON::XS qw(decode_json);

# The command adds its environment and its arguments to the file "pages", which is beside the configuration.
sub use_pager ($shop, @arguments) {
	chmod 0700, write_file($shop->service->path('pager'), <<~"PERL");
		#!$^X
		use Cpanel::JSON::XS;
		open my \$file, '>>', 'pages' or die;
		syswrite \$file, encode_json({ %ENV, arguments => \\\@ARGV }) . "\\n";
		PERL
	$shop->service->config->{on_halt} = [ './pager', @arguments ];
	return;
}

# All so far, once there are at least this many.
sub pages ($shop, $count) {
	my $read = sub { [ map { decode_json($_) } split /\n/, read_file($shop->service->path('pages')) ] };
	holds_soon(sub { $read->()->@* >= $count });
	return $read->();
}

sub summaries ($shop, $count) {
	return [ sort map { join ' ', grep { length } $_->@{ map { "INSTAR_$_" } qw(EVENT SCOPE TARGET TABLE) } }
			pages($shop, $count)->@* ];
}

sub is_logged ($shop, $pattern, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return ok(holds_soon(sub { $shop->service->log_text =~ $pattern }), $name);
}

scenario "the source's policies" => sub ($shop) {
	my $service = $shop->service;
	my $password = $shop->source->server->password;
	use_pager($shop, '$(two) words; *');
	$service->env->{SHOP_PASSWORD} = $password;
	$shop->add_sqlite($_) for qw(one two);
	$shop->start(on_ddl => 'halt', url => $shop->source->url =~ s/$password/\${SHOP_PASSWORD}/r);
	$shop->source->run('ALTER TABLE orders ADD note text');
	$shop->rests('halted');
	my $page = pages($shop, 1)->[0];
	is_deeply([ $page->@{qw(INSTAR_PIPELINE INSTAR_CONFIG arguments)} ],
		[ 'shop', $service->path('instar.yaml'), ['$(two) words; *'] ], 'it gets the facts, and no shell');
	mentions($page->{INSTAR_REASON}, [ 'public.orders', 'on_ddl' ], 'and the reason');
	unlike(read_file($service->path('pages')), qr/$password/, 'but no password');
	$shop->command('resume');
	is_deeply(summaries($shop, 2), [ ('halt pipeline') x 2 ], 'once for all targets, and again after resume');

	$shop->configure_source(on_ddl => 'quiesce');
	$service->write_config;
	$service->command('reload')->must_succeed;
	pages($shop, 3);
	$shop->crash('service');
	$shop->rests('quiesced');
	$shop->go_on('resume');
	$shop->command('quiesce')->must_succeed;
	is_deeply(summaries($shop, 4), [ ('halt pipeline') x 2, ('quiesce pipeline') x 2 ],
		'once for a quiesce that outlasts the service, and once for one by command');
};

scenario 'parts that halt or retry, and the journal that they fill' => sub ($shop) {
	use_pager($shop);
	$shop->service->config->{long_retry} = '100ms';
	$shop->configure(journal_limit => '1MB');
	$shop->add_sqlite("by_$_", on_ddl => 'halt', halt_scope => $_) for qw(target table);
	$shop->source->run('CREATE TABLE scans (id serial PRIMARY KEY, body text)');
	$shop->start;
	my $absent = Test::Instar::Server->new('absent');
	$shop->service->config->{pipelines}{shop}{targets}{absent} =
		{ plugin => 'postgres', url => 'postgresql://127.0.0.1:' . $absent->port . '/shop' };
	$shop->service->write_config;
	$shop->service->command('reload')->must_succeed;
	$shop->source->run('ALTER TABLE orders ADD note text',
		(q{INSERT INTO scans (body) SELECT repeat('x', 1000) FROM generate_series(1, 300)}) x 6);
	pages($shop, 4);
	poll_until('more retries have failed', sub { $shop->status->{targets}{absent}{restarts} > 4 });
	my @halts = ('halt table by_table public.orders', 'halt target by_target');
	is_deeply(summaries($shop, 4), [ @halts, 'journal_full pipeline', 'retry target absent' ], 'each is told once');
};

scenario 'a command that fails' => sub ($shop) {
	my $service = $shop->service;
	my $local = $shop->add_sqlite('local');
	my $quiesce_with = sub (%settings) {
		$service->config->@{ keys %settings } = values %settings;
		$service->write_config;
		$service->command('reload')->must_succeed;
		$shop->command($_)->must_succeed for qw(quiesce resume);
	};
	$shop->start;
	$quiesce_with->(on_halt => ['./no-such-pager']);
	is_logged($shop, qr/error: shop: on_halt.*no-such-pager: No such file/, 'a missing one is logged');
	$quiesce_with->(on_halt => [ 'sh', '-c', 'echo no signal >&2; head -c 1000000 /dev/zero; exit 7' ]);
	is_logged($shop, qr/on_halt.*status 7: no signal/, 'a failing one, with the start of its output');
	$quiesce_with->(on_halt => [ 'sh', '-c', 'sleep 60 & echo $! >sleeper; wait' ], on_halt_timeout => '1s');
	$shop->replicate('DELETE FROM orders');
	is_replica($shop->source, $local, 'a slow one holds nothing up');
	is_logged($shop, qr/on_halt.*killed at on_halt_timeout/, 'it is ended');
	my $sleeper = read_file($service->path('sleeper')) =~ s/\n//r;
	ok(holds_soon(sub { !Test::Instar::Process->parent_of($sleeper) }), 'with its children');

	$service->config->{on_halt} = 'pager --now';
	$service->write_config;
	like($service->command('reload')->stderr, qr/yaml:\d+: on_halt .*list/, 'a line for a shell is refused');
	$service->config->{on_halt} = ['${ONLY_THE_SERVICE_HAS_THIS}'];
	$service->write_config;
	exits($shop->command('status'), 0, "commands do not need the service's variables");
};

done_testing;
