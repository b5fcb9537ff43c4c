#!/usr/bin/perl
# systemd.t - the packaged unit under a real systemd, with all its limits in force
use v5.36;
use lib 't/lib';
use HTTP::Tiny;
use Test::More;
use Test::Instar;
use Test::Instar::Machine;
use Test::Instar::MysqlServer;
use Test::Instar::PostgresServer;
use Test::Instar::Server;

my $machine = Test::Instar::Machine->boot('systemd');
my $CONFIG = '/etc/instar/instar.yaml';

sub property ($name) {
	return $machine->output("systemctl show --value --property=$name instar");
}

# This machine has no journal. And a system call that the filter refuses is to be noticed, not worked around.
$machine->output('mkdir /etc/systemd/system/instar.service.d');
$machine->put('/etc/systemd/system/instar.service.d/test.conf',
	"[Service]\nStandardOutput=append:/mnt/log\nSystemCallErrorNumber=kill\n");

$machine->install_packages(qw(instar instar-postgres instar-mysql));
is property('ActiveState'), 'active', 'the installation starts the service';
is property('UnitFileState'), 'enabled', 'and enables it';
is $machine->output('systemd-analyze verify instar.service 2>&1'), '', 'systemd finds no fault in the unit';
$machine->gives('systemd-analyze security --offline=yes --threshold=20 /lib/systemd/system/instar.service',
	0, [], 'and rates its exposure at 2.0 or less');
$machine->gives('cat /proc/' . property('MainPID') . '/status', 0, [ "Seccomp:\t2", "CapBnd:\t0000000000000000" ],
	'the limits are in force');

for my $server (Test::Instar::MysqlServer->shared('mariadb'), Test::Instar::PostgresServer->shared) {
	my $source = $machine->configure_shop($server);
	$machine->output("sed -i s/127.0.0.1/localhost/ $CONFIG; systemctl restart instar");
	$machine->replicates('a pipeline from ' . $server->engine . ' replicates');
	$source->run('ALTER TABLE orders ADD note text', 'ALTER TABLE orders DROP note');
	$machine->replicates('also through schema changes');
	$machine->gives('instar verify shop --target local', 0, [], 'is verified');
	$machine->gives('instar remove shop; rm -f /var/lib/instar-targets/*', 0, [], 'and is removed');
}

$machine->configure_shop(Test::Instar::PostgresServer->shared);
my $metrics = Test::Instar::Server->new('metrics');
$machine->put('/tmp/more', <<~"END");
	metrics_listen: 127.0.0.1:${\ $metrics->port}
	on_halt: [touch, /var/lib/instar-targets/paged]
	END
$machine->output("cat /tmp/more >>$CONFIG");
$machine->gives('/etc/init.d/instar restart', 0, ['via systemctl'], 'the init script hands over to systemd');
$machine->gives('service instar command check shop', 0, [], 'but for its own action');
$machine->gives('systemctl reload instar', 0, [], 'reload succeeds');
$machine->replicates('and the pipeline goes on');
like HTTP::Tiny->new(http_proxy => undef, proxy => undef)->get('http://127.0.0.1:' . $metrics->port . '/metrics')->{content},
	qr/^instar_/m, 'metrics are served';
$machine->gives(q{echo 'ALTER TABLE orders ADD note text' | service instar command plan shop --sql -}, 0, ['note'],
	'a migration is planned');
$machine->output('instar quiesce shop');
ok $machine->await('test -e /var/lib/instar-targets/paged'), 'on_halt runs';
$machine->output('instar resume shop');
unlike read_file($machine->shared_path('log')), qr/signal|system call/i, 'the filter has killed no process';

my $pid = property('MainPID');
$machine->output("kill -KILL $pid");
ok holds_soon(sub { property('NRestarts') == 1 && property('ActiveState') eq 'active' }), 'a crash is followed by a restart';
$machine->replicates('and loses nothing');

$machine->gives("echo 'state_dri: x' >>$CONFIG; systemctl reload instar", 1, [], 'a reload fails for a mistake');
is property('ActiveState'), 'active', 'and leaves the service running';
$machine->output('systemctl stop instar');
is property('Result'), 'success', 'it stops cleanly';
$machine->gives('systemctl start instar', 1, [], 'a start fails for the mistake');
is property('ActiveState'), 'failed', 'and is not tried again';

diag read_file($machine->shared_path('log')) if !Test::More->builder->is_passing;
done_testing;
