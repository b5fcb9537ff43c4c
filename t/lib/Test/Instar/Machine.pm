# Test::Instar::Machine - a throw-away copy of this machine, without the checkout, to install instar on
package Test::Instar::Machine;

use v5.36;
use autodie qw(mkdir);
use Carp qw(croak);
use Cwd qw(getcwd);
use Test::More;

use Test::Instar;
use Test::Instar::Poll qw(deadline_seconds);
use Test::Instar::Process;
use Test::Instar::Scratch qw(scratch_folder);
use Test::Instar::Service;

my $PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

# `init` is plain or systemd.
sub boot ($class, $init) {
	croak 'these tests take root; run: make test-install' if $> != 0;
	croak 'instar is installed here, and a copy of this machine would run its pipelines' if -e '/etc/instar';
	my $self = bless { folder => scratch_folder('machine') }, $class;
	mkdir "$self->{folder}/mnt";
	my @argv = (getcwd() . '/t/install/boot', $self->{folder}, getcwd(), $init);
	$self->{process} = Test::Instar::Process->spawn(\@argv, abort_signal => 'TERM');
	($self->{init}) = poll_until('the machine is up', sub {
		croak 'the machine did not boot: ' . $self->{process}->output if $self->{process}->has_exited;
		return read_file($self->shared_path('init.pid')) =~ /^(\d+)\n/ && $1;
	});
	$self->await('systemctl is-active basic.target') if $init eq 'systemd';
	return $self;
}

# Where the test sees the machine's /mnt/NAME.
sub shared_path ($self, $name) {
	return "$self->{folder}/mnt/$name";
}

# The finished process of a shell script, run as root. `seconds` is for one that compiles.
sub run ($self, $script, $seconds = deadline_seconds() + 10) {
	my @enter = ('nsenter', "--target=$self->{init}", qw(--mount --pid --ipc --uts));
	my @argv = (@enter, qw(env -i HOME=/root LC_ALL=C.UTF-8), "PATH=$PATH", qw(sh -ec), $script);
	return Test::Instar::Process->spawn(\@argv)->finish($seconds);
}

sub output ($self, $script) {
	return $self->run($script)->must_succeed->stdout =~ s/\n\z//r;
}

sub await ($self, $script) {
	return poll_until("`$script` succeeds", sub { $self->run($script)->status == 0 });
}

# An existing file keeps its owner and mode.
sub put ($self, $path, $bytes) {
	write_file($self->shared_path('file'), $bytes);
	return $self->output("cat /mnt/file >$path");
}

# Checks a script's exit status, and that its output has these words.
sub gives ($self, $script, $status, $words, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $process = $self->run($script);
	my @missing = grep { index($process->output, $_) < 0 } @$words;
	return ok($process->status == $status && !@missing, $name)
		|| diag("`$script` exited ", $process->status, ", expected $status and (@$words):\n", $process->output);
}

sub install_packages ($self, @names) {
	my @files = map { glob Test::Instar::Service->built("deb/${_}_*.deb") } @names;
	croak 'the packages are not built; run: make deb' if @files != @names;
	Test::Instar::Process->run([ 'cp', @files, $self->shared_path('') ])->must_succeed;
	return $self->output('dpkg --install ' . join ' ', map { "/mnt/${_}_*.deb" } @names);
}

# Configures the pipeline "shop" as an administrator would: from a new database to an SQLite file and a feed.
sub configure_shop ($self, $server) {
	my $source = $server->create_database('source');
	$source->run('CREATE TABLE orders (id integer PRIMARY KEY, item varchar(20))', q{INSERT INTO orders VALUES (1, 'tea')});
	my %settings = $source->settings;
	my $url = $settings{url} =~ s/\Q${\ $server->password}/\${SHOP_PASSWORD}/r;
	$self->put('/etc/default/instar', "SHOP_PASSWORD='" . $server->password . "'\n");
	$self->put('/etc/instar/instar.yaml', <<~"END");
		state_dir: /var/lib/instar
		pipelines:
		  shop:
		    source: {plugin: $settings{plugin}, url: "$url"}
		    targets:
		      local: {plugin: sqlite, path: /var/lib/instar-targets/shop.db}
		      feed: {plugin: jsonl, path: /var/lib/instar-targets/shop.jsonl}
		END
	return $self->{source} = $source;
}

# Checks that a new row reaches both targets of that pipeline.
sub replicates ($self, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	# A row that comes during the first copy may be in the feed as its insert and as copied.
	$self->output('instar wait shop --timeout ' . deadline_seconds());
	$self->{source}->run(q{INSERT INTO orders SELECT max(id) + 1, 'jam' FROM orders});
	my $rows = $self->{source}->value('SELECT count(*) FROM orders');
	my $count = q{perl -MDBI -e 'print DBI->connect("dbi:SQLite:shop.db")->selectrow_array("SELECT count(*) FROM orders")'};
	return $self->gives(<<~"END", 0, ["$rows rows, $rows events"], $name);
		instar wait shop --timeout ${\ deadline_seconds()} || { instar status; exit 1; }
		cd /var/lib/instar-targets
		echo "\$($count) rows, \$(grep -c DML shop.jsonl) events"
		END
}

1;
