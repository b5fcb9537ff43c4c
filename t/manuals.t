#!/usr/bin/perl
# manuals.t - the help, the manual pages and the shells' completion know every command
use v5.36;
use lib 't/lib';
use File::Basename qw(basename dirname);
use IO::Socket::UNIX;
use Test::More;
use Test::Instar;
use Test::Instar::Process;
use Test::Instar::Service;

my $service = Test::Instar::Service->new;
my $INSTAR = $service->built('instar');
my @commands = read_file('supervisor/cli/table.c') =~ /^\t\t\.name = "(.+)",$/mg;
cmp_ok scalar @commands, '>=', 18, 'the table of commands is found';

sub output (@argv) {
	my %env = (PATH => dirname($INSTAR) . ":$ENV{PATH}", HOME => $service->path, LC_ALL => 'C.UTF-8', MANWIDTH => 200);
	return Test::Instar::Process->run(\@argv, env => \%env, folder => $service->path)->must_succeed->output;
}

sub lists_commands ($text, $before, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is_deeply [ grep { $text !~ /$before\Q$_\E(?![\w-])/m } @commands ], [], "$name has every command";
}

sub manual ($name) {
	return output(qw(man --warnings --local-file), $service->built("man/$name"));
}

write_file($service->path('completion.bash'), read_file('etc/completion/instar.bash'));
write_file($service->path('_instar'), read_file('etc/completion/instar.zsh'));

sub bash_offers (@words) {
	return output('bash', '-c', <<~'END', 'bash', 'instar', @words);
		source completion.bash
		compopt() { echo FILES; }
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
		_instar
		((${#COMPREPLY[@]} == 0)) || printf '%s\n' "${COMPREPLY[@]}"
		END
}

# What a zsh at a terminal shows after the text and a tab.
sub zsh_shows ($typed) {
	write_file($service->path('.zshrc'), <<~'END');
		fpath=($PWD $fpath); autoload compinit; compinit -u -D
		LISTMAX=1000; LINES=100; bindkey -e; PS1='ready> '
		END
	return output('zsh', '-fc', <<~'END', 'zsh', $typed) =~ s/\0|\e\[[\d;?]*[a-zA-Z]//gr;
		zmodload zsh/zpty
		zpty shell TERM=vt100 zsh -d -i
		zpty -r shell shown '*ready> *'
		zpty -w shell "$1"$'\t\C-a: \C-e; echo "the"" end"'
		zpty -r shell shown '*the end*'
		print -r -- $shown
		END
}

subtest 'every command' => sub {
	$service->start;
	$service->status;
	my $socket = IO::Socket::UNIX->new(Peer => $service->path('state/admin.sock'));
	print {$socket} "help\n";
	$socket->shutdown(1);
	lists_commands join('', readline $socket), '^  ', q{the socket's help};
	$service->stop;
	lists_commands output($INSTAR, '--help'), '^  ', '--help';
	lists_commands manual('instar.1'), '^ {7}', 'instar(1)';
	lists_commands bash_offers(''), '^', q{bash's completion};
	lists_commands zsh_shows('instar '), '^', q{zsh's completion};
	lists_commands read_file('docs/commands.md'), '^\| (?:[^|]*, )?`', 'docs/commands.md';
};

subtest 'completion' => sub {
	write_file($service->path('other.yaml'), <<~'END');
		pipelines:
		  shop: {source: {url: "${UNSET}"}, targets: {local: {}, feed: {}}}
		  stock: ~
		  "s; reboot": ~
		END
	my @file = ('-c', '~/other.yaml');
	is bash_offers('resu'), "resume\n", 'of a command';
	is bash_offers(@file, 'wait', 's'), "shop\nstock\n", 'of pipelines, without their passwords';
	is bash_offers(qw(resync shop --config = other.yaml --target =)), "local\nfeed\n", 'of targets';
	is bash_offers(qw(wait shop --t)), "--timeout\n", 'of the options that the command takes';
	is bash_offers('status', '-c', ''), "FILES\n", 'of a file';
	is bash_offers(qw(-c missing.yaml wait), ''), '', 'of nothing, in silence, with no configuration';
	like zsh_shows("instar @file resync shop --target=l"), qr/--target=local/, 'in zsh too';
};

subtest 'the manual pages' => sub {
	my @options = output($INSTAR, '--help') =~ /^  (--\w+) /mg;
	mentions manual('instar.1'), [ map { "\n       $_" } @options ], 'instar(1) has every option';
	mentions manual('instar.yaml.5'), [ read_file('docs/configuration.md') =~ /^\| `(\w+)` /mg ], 'instar.yaml(5) every key';
	ok -e $service->built("man/instar-$_.7"), "$_ has one" for map { basename $_ } glob 'plugins/*';
	for my $name (map { basename $_ } glob $service->built('man/*')) {
		unlike manual($name), qr/troff:|\]\(|\|---|^ *: |```/m, "$name has no warning and no Markdown left";
	}
};

subtest q{the service's environment file} => sub {
	write_file($service->path('with-environment'), read_file('etc/service/with-environment'));
	my $reading = sub ($text) {
		write_file($service->path('default'), $text);
		return Test::Instar::Process->run([qw(sh with-environment default printenv A)], folder => $service->path);
	};
	my %value_of = (
		q{A=a$$b`id` #c} => q{a$$b`id` #c},
		q{A='a\\"b' } => q{a\\"b},
		q{ A = "it's $HOME"} => q{it's $HOME},
		"\xEF\xBB\xBFA='b'\r\n\r\n# A=c\r\n" => 'b',
	);
	is $reading->($_)->output, "$value_of{$_}\n", "gives $value_of{$_}" for sort keys %value_of;
	for my $line ('export A=secret', 'secret', q{A='secret}, q{A='secret' # c}, 'A=secret\\', q{A='a'secret'}, 'secret!=x') {
		my $process = $reading->("\n$line\n");
		ok $process->status == 2 && $process->output =~ /^default:2: (?!.*secret)/, "refuses $line, and shows no value";
	}
};

done_testing;
