#!/usr/bin/perl
# reload.t - a reload restarts the workers that it concerns, and no others
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use File::Copy qw(copy);

sub pids ($shop) {
	$shop->catch_up;
	my $status = $shop->status;
	my %workers = (source => $status->{source}, $status->{targets}->%*);
	return { map { $_ => $workers{$_}{pid} } keys %workers };
}

sub reload ($service) {
	$service->write_config;
	return $service->command('reload')->must_succeed;
}

sub restarts ($shop, $edit, $expected, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $before = pids($shop);
	$edit->();
	$shop->source->run(q{INSERT INTO orders SELECT max(id) + 1, 'jam', 1 FROM orders});
	reload($shop->service);
	my $after = pids($shop);
	return is_deeply([ grep { $after->{$_} != ($before->{$_} // 0) } sort keys %$after ], $expected, $name);
}

scenario 'what each edit restarts' => sub ($shop) {
	my $service = $shop->service;
	my $folder = $service->path($service->config->{plugin_dir} = 'plugins');
	my $install = sub ($name) {
		copy($service->built("plugins/$name.so"), "$folder/new") or die "cannot copy $name.so: $!\n";
		rename "$folder/new", "$folder/$name.so";
	};
	mkdir $folder;
	$install->($_) for qw(postgres sqlite);
	my @targets = $shop->add_sql_targets->@*;
	$shop->start;

	restarts($shop, sub { }, [], 'no edit: nothing');
	restarts($shop, sub { $shop->configure_targets([ $targets[1] ], on_destroy => 'keep') }, ['sqlite'],
		"a target's setting: its writer");
	restarts($shop, sub { push @targets, $shop->add_sqlite('added') }, ['added'], 'a new target: only its writer');
	restarts($shop, sub { $shop->configure(journal_limit => '1GB') }, ['source'], 'journal_limit: the reader');
	restarts($shop, sub { $install->('sqlite') }, [qw(added sqlite)], 'a replaced plugin: those that use it');
	restarts($shop, sub { $install->('jsonl'); push @targets, $shop->add_feed }, [qw(feed source)],
		'a target of a new plugin, which needs whole rows: the reader too');
	restarts($shop, sub { delete $service->config->{pipelines}{shop}{targets}{ shift(@targets)->label } }, [],
		'a target that goes: nothing');
	restarts($shop, sub { $shop->configure_source(exclude => ['tmp_*']) }, [qw(added feed source sqlite)],
		'the selection of tables: all');
	is_replica($shop->source, \@targets, 'every target has every row');
};

scenario 'a halt' => sub ($shop) {
	my $manual = $shop->add_sqlite('manual', on_ddl => 'halt');
	my $other = $shop->add_sqlite('other');
	$shop->start;
	$shop->source->run('ALTER TABLE orders ADD note text', 'DELETE FROM orders');
	$shop->rests('halted');
	$shop->configure_targets([$other], on_destroy => 'keep');
	reload($shop->service);
	$shop->rests('halted');
	is($shop->status->{targets}{manual}{restarts}, 0, "outlasts another target's edit");
	rows_are($other, 'SELECT id FROM orders', [1], 'and still holds that one back');
	$shop->configure_targets([$manual], on_ddl => 'process');
	reload($shop->service);
	$shop->catch_up;
	is_replica($shop->source, [ $manual, $other ], 'ends with an edit of its own');
};

scenario 'broken YAML, and SIGHUP' => sub ($shop) {
	my $service = $shop->service;
	my $file = $service->path('instar.yaml');
	$shop->add_feed;
	$shop->start;
	write_file($file, "state_dir: state\npipelines: [\n");
	my $reload = $service->command('reload');
	exits($reload, 2, 'the reload is refused');
	like($reload->stderr, qr/instar\.yaml:\d+: invalid YAML/, 'with the line');
	ok($service->report('status')->{service}{reload_failed}, 'commands still reach the service, which knows of it');
	my $added = $shop->add_sqlite('added');
	$service->write_config;
	$service->process->signal('HUP');
	poll_until('the target is there', sub { $shop->status->{targets}{added} });
	$shop->catch_up;
	is_replica($shop->source, $added, 'SIGHUP takes on the mended file');
};

scenario 'a pipeline leaves the file' => sub ($shop) {
	my $service = $shop->service;
	$shop->add_feed;
	$shop->start;
	my $pipeline = delete $service->config->{pipelines}{shop};
	mentions(reload($service)->stdout, ['instar remove shop'], 'reload warns of what it leaves on the source');
	mentions($service->command('status')->stdout, ['instar remove shop'], 'so does status');
	$service->stop;
	$service->start;
	is_deeply($service->status->{service}{abandoned_pipelines}, ['shop'], 'also after a restart');
	is(scalar(() = $service->log_text =~ /warning: .*instar remove shop/g), 2, 'the log has it both times');

	$service->config->{pipelines}{shop} = $pipeline;
	reload($service);
	$shop->command('remove')->must_succeed;
	delete $service->config->{pipelines}{shop};
	is(reload($service)->stdout, '', 'the way out that it names ends the warning');
};

done_testing;
