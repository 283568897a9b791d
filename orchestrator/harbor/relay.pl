# Runs in a task's container, and passes a coding agent's HTTP requests to the gateway on the host.
# It is Perl because every Debian and Ubuntu image has that, and many have no Python.
use strict;
use IO::Socket::INET;

my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 16) or die "$!\n";
$| = 1;
print $server->sockport, "\n";
$SIG{CHLD} = "IGNORE";
while (1) {
    my $client = $server->accept or next;
    next if fork;
    my $head = do { local $/ = "\r\n\r\n"; <$client> } or exit;
    read $client, my $body, $head =~ /^content-length:\s*(\d+)/im ? $1 : 0;
    open STDOUT, ">&", $client or die "$!\n";
    open my $host, "|-", $ARGV[0], "call", "model" or die "$!\n";
    print $host $head, $body;
    close $host;
    exit;
}
