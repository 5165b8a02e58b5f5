package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// DefaultAddr is where a server listens for gRPC unless it is told otherwise.
const DefaultAddr = "127.0.0.1:9090"

// TLSMode says when a connection is encrypted.
type TLSMode string

const (
	// TLSAuto, the default, uses TLS unless the address is loopback and no CA file is given.
	TLSAuto TLSMode = "auto"
	// TLSOn always uses TLS.
	TLSOn TLSMode = "true"
	// TLSOff sends the token in the clear to any address. Use it only where something else encrypts.
	TLSOff TLSMode = "false"
)

// Options say how to reach a server.
type Options struct {
	// Addr is the gRPC listener's host and port. Default: DefaultAddr.
	Addr string
	// Token is the bearer token. Give it or TokenFile.
	Token string
	// TokenFile names a file that holds the token.
	TokenFile string
	// TLS says when to encrypt.
	TLS TLSMode
	// CAFile names PEM certificates to trust instead of the system's roots.
	CAFile string
}

// OptionsFromEnv reads LICENSEHOOK_ADDR, LICENSEHOOK_TOKEN, LICENSEHOOK_TOKEN_FILE,
// LICENSEHOOK_TLS and LICENSEHOOK_CA_FILE.
func OptionsFromEnv() Options {
	return Options{
		Addr:      os.Getenv("LICENSEHOOK_ADDR"),
		Token:     os.Getenv("LICENSEHOOK_TOKEN"),
		TokenFile: os.Getenv("LICENSEHOOK_TOKEN_FILE"),
		TLS:       TLSMode(os.Getenv("LICENSEHOOK_TLS")),
		CAFile:    os.Getenv("LICENSEHOOK_CA_FILE"),
	}
}

// ErrNoToken is Dial's error when the options name no token.
var ErrNoToken = errors.New("no API token: set LICENSEHOOK_TOKEN or LICENSEHOOK_TOKEN_FILE")

// Client is a connection to a server. It is safe for concurrent use.
type Client struct {
	Inbox      pb.InboxServiceClient
	Work       pb.WorkServiceClient
	Quarantine pb.QuarantineServiceClient
	Mappings   pb.MappingServiceClient
	Licenses   pb.LicenseServiceClient
	Operations pb.OperationServiceClient
	Status     pb.StatusServiceClient
	Access     pb.AccessServiceClient
	Customers  pb.CustomerServiceClient

	conn *grpc.ClientConn
}

// DialEnv is Dial with OptionsFromEnv.
func DialEnv() (*Client, error) { return Dial(OptionsFromEnv()) }

// Dial checks the options and returns a client, which connects at its first call
// and again whenever the connection breaks. Extra options go to grpc.NewClient.
func Dial(opts Options, extra ...grpc.DialOption) (*Client, error) {
	opts.Addr = cmp.Or(opts.Addr, DefaultAddr)
	transport, err := opts.transport()
	if err != nil {
		return nil, err
	}
	token, err := opts.token()
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient("dns:///"+opts.Addr, append([]grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(bearer{"authorization": "Bearer " + token}),
		grpc.WithDisableServiceConfig(),
		// gRPC's own backoff grows to two minutes, which outlasts a lease.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: firstPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: longestPause},
			MinConnectTimeout: callTimeout,
		}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: time.Minute}),
		// A page of 1,000 records with long texts is larger than gRPC's default.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(32 << 20)),
	}, extra...)...)
	if err != nil {
		return nil, fmt.Errorf("address %q: %w", opts.Addr, err)
	}
	return &Client{
		Inbox:      pb.NewInboxServiceClient(conn),
		Work:       pb.NewWorkServiceClient(conn),
		Quarantine: pb.NewQuarantineServiceClient(conn),
		Mappings:   pb.NewMappingServiceClient(conn),
		Licenses:   pb.NewLicenseServiceClient(conn),
		Operations: pb.NewOperationServiceClient(conn),
		Status:     pb.NewStatusServiceClient(conn),
		Access:     pb.NewAccessServiceClient(conn),
		Customers:  pb.NewCustomerServiceClient(conn),
		conn:       conn,
	}, nil
}

// Conn returns the connection, for the health service or calls by method name.
func (c *Client) Conn() *grpc.ClientConn { return c.conn }

// Close ends the connection. Let Run return first.
func (c *Client) Close() error { return c.conn.Close() }

func (o Options) transport() (credentials.TransportCredentials, error) {
	host, _, err := net.SplitHostPort(o.Addr)
	if err != nil || strings.Contains(o.Addr, "/") {
		return nil, fmt.Errorf("address %q must be the gRPC listener's host and port, such as %s", o.Addr, DefaultAddr)
	}
	mode := cmp.Or(o.TLS, TLSAuto)
	loopback := host == "" || host == "localhost" || net.ParseIP(host).IsLoopback()
	switch {
	case mode != TLSAuto && mode != TLSOn && mode != TLSOff:
		return nil, fmt.Errorf("TLS must be auto, true or false, not %q", mode)
	case mode == TLSOff && o.CAFile != "":
		return nil, errors.New("a CA file is given, but TLS is false: drop one of them")
	case o.CAFile != "":
		creds, err := credentials.NewClientTLSFromFile(o.CAFile, "")
		if err != nil {
			return nil, fmt.Errorf("reading PEM certificates from the CA file %s: %w", o.CAFile, err)
		}
		return creds, nil
	case mode == TLSOff, mode == TLSAuto && loopback:
		return insecure.NewCredentials(), nil
	}
	return credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12}), nil
}

func (o Options) token() (string, error) {
	token := o.Token
	if o.TokenFile != "" {
		if token != "" {
			return "", errors.New("both a token (LICENSEHOOK_TOKEN) and a token file (LICENSEHOOK_TOKEN_FILE) are given: unset one")
		}
		content, err := os.ReadFile(o.TokenFile)
		if err != nil {
			return "", fmt.Errorf("reading the token file: %w", err)
		}
		token = string(content)
	}
	token = strings.TrimSpace(token)
	switch {
	case token == "" && o.TokenFile != "":
		return "", fmt.Errorf("the token file %s is empty", o.TokenFile)
	case token == "":
		return "", ErrNoToken
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New("the token holds a space, a line break or a character outside ASCII: copy it again")
	}
	return token, nil
}

// bearer sends the token with every call. Options.transport has already decided whether that needs TLS.
type bearer map[string]string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return b, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
