#!/usr/bin/perl
# commands.t - the command line: help, version, wrong usage, plugins, and where the configuration is found
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use File::Copy qw(copy);

my $INSTAR = Test::Instar::Service->built('instar');

sub instar ($words, %option) {
	return Test::Instar::Process->run([ $INSTAR, @$words ], %option);
}

scenario 'help and version need no configuration' => sub ($) {
	my $help = instar(['--help']);
	exits($help, 0, '--help succeeds');
	mentions($help->stdout, [qw(run status wait resume skip-ddl resync plugins)], '--help lists the commands');
	my $version = instar(['--version']);
	exits($version, 0, '--version succeeds');
	like($version->stdout, qr/^instar \d+\.\d+\.\d+/, '--version gives the name and the number');
};

scenario 'wrong usage' => sub ($shop) {
	my $service = $shop->service;
	$shop->add_feed;
	$shop->start;
	my $unknown = $service->command('replicate-everything');
	exits($unknown, 2, 'an unknown command is wrong usage');
	mentions($unknown->stderr, ['replicate-everything'], 'the unknown command is named');
	exits($service->command('wait'), 2, 'wait needs a pipeline');
	exits($shop->command('wait', '--timeout', 'soon'), 2, 'a timeout must be a number');
	exits($shop->command('status', '--verbosely'), 2, 'an unknown option is wrong usage');
	my $stranger = $service->command('mon', 'warehouse');
	isnt($stranger->status, 0, 'an unknown pipeline is refused');
	mentions($stranger->stderr, ['warehouse'], 'the unknown pipeline is named');
};

scenario 'commands without a service' => sub ($shop) {
	$shop->add_feed;
	$shop->service->write_config;
	exits($shop->command('status'), 1, 'status fails');
	exits($shop->command('wait', '--timeout', 1), 4, 'wait times out');
	my $early = $shop->spawn_wait;
	$shop->service->start;
	exits($early->finish, 0, 'wait waits for the service to come up');
};

scenario 'the configuration is found without -c' => sub ($shop) {
	my $service = $shop->service;
	$shop->add_feed;
	$shop->start;
	mentions(instar(['status'], folder => $service->path)->stdout, [qw(shop running)], 'in the current folder');
	mentions(instar(['status'], env => { INSTAR_CONFIG => $service->path('instar.yaml') })->stdout,
		[qw(shop running)], 'through INSTAR_CONFIG');
};

scenario 'plugins beside the binary' => sub ($shop) {
	$shop->add_feed;
	$shop->service->write_config;
	my $plugins = $shop->service->command('plugins');
	exits($plugins, 0, 'plugins needs no service');
	mentions($plugins->stdout, [qw(postgres sqlite jsonl)], 'every connector is listed');
};

scenario 'a plugin folder with junk in it' => sub ($shop) {
	my $service = $shop->service;
	my $folder = $service->path('connectors');
	mkdir $folder or die "cannot create $folder: $!\n";
	for my $name (qw(postgres jsonl)) {
		copy($service->built("plugins/$name.so"), $folder) or die "cannot copy $name.so: $!\n";
	}
	write_file("$folder/garbled.so", "\x7fELF, and nothing more");
	$service->config->{plugin_dir} = 'connectors';
	my $feed = $shop->add_feed;
	$shop->start;
	is_deeply($feed->summary, ['SELECT 1'], 'the sound plugins work');
	my $plugins = $service->command('plugins');
	mentions($plugins->stdout, [qw(postgres jsonl)], 'the sound plugins are listed');
	mentions($plugins->output, ['garbled'], 'the junk is named');
	unlike($plugins->stdout, qr/sqlite/, 'no other folder is searched');
};

done_testing;
