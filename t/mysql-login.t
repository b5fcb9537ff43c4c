#!/usr/bin/perl
# mysql-login.t - TLS, password files and option files, on MariaDB and MySQL
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

use Test::Instar::Scratch qw(scratch_folder);

my $folder = scratch_folder('certificates');

sub certify ($name, @options) {
	my @request = qw(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2);
	my @names = ('-subj', "/CN=$name", '-keyout', "$name.key", '-out', "$name.crt");
	Test::Instar::Process->run([ @request, @names, @options ], folder => $folder)->must_succeed;
	return;
}

my @SIGNED = qw(-CA authority.crt -CAkey authority.key);
certify($_) for qw(authority stranger);
certify('server', @SIGNED, qw(-addext subjectAltName=DNS:localhost));
certify('client', @SIGNED);

my %TLS = (
	'ssl-mode' => 'verify_identity',
	'ssl-ca' => "$folder/authority.crt",
	'ssl-cert' => "$folder/client.crt",
	'ssl-key' => "$folder/client.key",
);

sub url_of ($database, $login, %options) {
	my $query = join '&', map { "$_=$options{$_}" } grep { defined $options{$_} } sort keys %options;
	return "mysql://$login:" . $database->server->port . '/' . $database->name . "?$query";
}

sub private_file ($shop, $name, $text) {
	my $path = write_file($shop->service->path($name), $text);
	chmod 0600, $path;
	return $path;
}

# Of the source alone, with just these settings.
sub check ($shop, %settings) {
	local $shop->service->config->{pipelines}{shop}{source} = { plugin => 'mysql', %settings };
	$shop->service->write_config;
	return $shop->service->command('check', '--sql');
}

sub refuses ($check, $words, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return mentions($check->status == 1 ? $check->output : 'no failure', $words, $name);
}

sub test_certificates ($shop, $file) {
	my $try = sub ($host, %options) {
		return check($shop, url => url_of($shop->source, "careful\@$host", %TLS, %options), password_file => $file);
	};
	my $stranger = "$folder/stranger.crt";
	refuses($try->('localhost', 'ssl-ca' => $stranger), [ 'TLS', 'authority' ], 'another authority is refused');
	refuses($try->('127.0.0.1'), [ 'TLS', 'name the host "127.0.0.1"' ], 'so is another host name');
	exits($try->('127.0.0.1', 'ssl-mode' => 'verify_ca'), 0, 'which verify_ca lets pass');
	refuses($try->('127.0.0.1', 'ssl-mode' => undef, 'ssl-ca' => $stranger), ['TLS'], 'ssl-ca alone is checked too');
	refuses($try->('localhost', 'ssl-ca' => undef), ['TLS'], q{without ssl-ca, only the system's authorities count});
	exits($try->('localhost', 'ssl-mode' => 'required', 'ssl-ca' => undef), 0, 'required takes any certificate');
	refuses($try->('localhost', 'ssl-cert' => undef, 'ssl-key' => undef), ['denied'], q{the client's is needed});
	refuses($try->('localhost', 'ssl-ca' => "$folder/none"), ["cannot read ssl-ca $folder/none"], 'a missing file');
	return;
}

sub test_option_files ($shop, $password) {
	my $source = $shop->source;
	my $options = join '', "\xef\xbb\xbf# mine\r\n[mysql]\r\npassword=wrong\r\n[Client]\r\n user = careful\r\n",
		qq{password = "$password" # it\r\n}, "init-command = DROP TABLE orders\r\n",
		'!include ' . private_file($shop, 'tls.cnf', join "\n", '[client]', map { tr/-/_/r . "=$TLS{$_}" } keys %TLS),
		"\r\n";
	my $url = url_of($source, 'localhost');
	my $address = "host=localhost\nport=" . $source->server->port;
	my $whole = private_file($shop, 'whole.cnf', "$options$address");

	exits(check($shop, url => 'mysql:///' . $source->name, option_file => $whole),
		0, 'a named option file gives what the URL lacks');
	exits(check($shop, url => $url, option_file => private_file($shop, 'a.cnf', "${options}port=1")),
		0, 'and nothing that it has');
	$shop->service->env->{HOME} = $shop->service->path;
	private_file($shop, '.my.cnf', $options);
	exits(check($shop, url => $url), 0, '~/.my.cnf serves where no password is given');
	private_file($shop, '.my.cnf', "${options}port=1");

	# To a user whom it does not know, MySQL gives one of several answers at random.
	refuses(check($shop, url => url_of($source, 'careful@localhost')),
		['using password: NO'], 'unless it is for another server');
	is($source->row_count('orders'), 1, 'no other option is obeyed');
	refuses(check($shop, url => $url, option_file => private_file($shop, 'a.cnf', "\n$password")),
		[ 'a.cnf:2', '[client]' ], 'a mistake is named by its line');
	refuses(check($shop, url => $source->url, password_file => 'password'), ['both'], 'two passwords are refused');
	return;
}

for my $engine (grep { ($ENV{ENGINE} // $_) eq $_ } Test::Instar::MysqlServer->engines) {
	next if !Test::Instar::MysqlServer->is_installed($engine);
	my $start_server = sub {
		return Test::Instar::MysqlServer->new($engine, ssl_ca => "$folder/authority.crt",
			ssl_cert => "$folder/server.crt", ssl_key => "$folder/server.key");
	};
	scenario_on $start_server, "a user who needs TLS and a certificate, on $engine" => sub ($shop) {
		my $source = $shop->source;
		my $replica = $shop->add_database($source->server, 'replica');
		my $password = 'a#b; c@' . $source->server->password;
		my $file = private_file($shop, 'password', "$password\r\n");
		$source->run(
			"CREATE USER careful IDENTIFIED BY '$password' REQUIRE X509", 'GRANT ALL ON *.* TO careful',
			'CREATE TABLE locked (name varchar(9) CHARACTER SET sjis)', q{INSERT INTO locked VALUES (0x82a0)});
		$shop->configure_targets([$replica],
			url => url_of($replica, 'careful@localhost', %TLS), password_file => $file);
		$shop->start(url => url_of($source, 'careful@localhost', %TLS), password_file => $file);
		$shop->replicate('UPDATE orders SET quantity = 3');
		is_replica($source, $replica, 'every connection gets in');
		unlike($shop->service->log_text, qr/\Q$password/, 'the password is not logged');
		test_certificates($shop, $file);
		test_option_files($shop, $password);
	};
}

on_mysql mariadb => sub ($server) {
	scenario_on $server, 'a server without TLS' => sub ($shop) {
		$shop->add_sqlite('local');
		my $denials = sub { $shop->source->rows(q{SHOW GLOBAL STATUS LIKE 'Access_denied_errors'}) };
		my $before = $denials->();
		for my $mode (qw(required verify_ca verify_identity)) {
			my $url = url_of($shop->source, 'admin:wrong@127.0.0.1', %TLS, 'ssl-mode' => $mode);
			refuses(check($shop, url => $url), ['does not offer TLS'], "$mode refuses it");
		}
		is_deeply($denials->(), $before, 'before it hears a password');
		check($shop, url => url_of($shop->source, 'admin:wrong@127.0.0.1'));
		isnt($denials->()->[0], $before->[0], 'as it does by default');
	};
};

done_testing;
