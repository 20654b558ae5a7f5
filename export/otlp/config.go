package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

const (
	protocolProto = "http/protobuf"
	protocolJSON  = "http/json"
	protocolGRPC  = "grpc"

	envPrefix  = "OTEL_EXPORTER_OTLP_"
	tracesPath = "/v1/traces"
)

// A config holds the settings that cannot be left to OpenTelemetry's clients. They
// read headers and compression by themselves, but fall back on their defaults when
// a setting is wrong, and skip TLS and the timeout for an http.Client of ours.
type config struct {
	protocol string
	url      string
	timeout  time.Duration
}

// env returns a setting for traces, or else for all signals.
func env(name string) string {
	return cmp.Or(strings.TrimSpace(os.Getenv(envPrefix+"TRACES_"+name)), strings.TrimSpace(os.Getenv(envPrefix+name)))
}

func configure(o Options) (*config, error) {
	c := &config{protocol: strings.ToLower(cmp.Or(o.Protocol, env("PROTOCOL"), protocolProto)), timeout: 10 * time.Second}
	if c.protocol != protocolProto && c.protocol != protocolJSON && c.protocol != protocolGRPC {
		return nil, fmt.Errorf("OTLP protocol %q: want %s, %s or %s", c.protocol, protocolProto, protocolJSON, protocolGRPC)
	}
	if value := env("TIMEOUT"); value != "" {
		ms, err := strconv.ParseUint(value, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("%sTIMEOUT is %q: want milliseconds", envPrefix, value)
		}
		c.timeout = cmp.Or(time.Duration(ms)*time.Millisecond, c.timeout) // 0 would wait for ever
	}
	var err error
	c.url, err = endpoint(o.Endpoint, c.protocol)
	return c, err
}

// endpoint returns the URL that requests go to. option is Options.Endpoint.
func endpoint(option, protocol string) (string, error) {
	local := "http://localhost:4318"
	if protocol == protocolGRPC {
		local = "http://localhost:4317"
	}
	target := cmp.Or(option, env("ENDPOINT"), local)
	if protocol == protocolGRPC {
		if strings.HasPrefix(target, "unix:///") {
			return target, nil
		}
		target = withScheme(target)
	}
	u, err := url.Parse(target)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return "", fmt.Errorf("the OTLP endpoint must be an http or https URL, such as %s, or for gRPC HOST:PORT", local)
	}
	if u.User != nil {
		return "", fmt.Errorf("the OTLP endpoint cannot hold a user or password: use %sHEADERS", envPrefix)
	}
	switch {
	case protocol == protocolGRPC:
		u.Path = ""
	case option != "" && strings.HasSuffix(u.Path, tracesPath):
	case option == "" && strings.TrimSpace(os.Getenv(envPrefix+"TRACES_ENDPOINT")) != "":
	default:
		u.Path = strings.TrimSuffix(u.Path, "/") + tracesPath
	}
	u.RawQuery, u.Fragment = "", "" // the clients send neither
	return u.String(), nil
}

// withScheme makes a URL of gRPC's own form, host:port, which is secure unless
// INSECURE says otherwise.
func withScheme(target string) string {
	target = strings.TrimPrefix(target, "dns:///") // gRPC's default
	switch {
	case strings.Contains(target, "://"):
		return target
	case strings.EqualFold(env("INSECURE"), "true"):
		return "http://" + target
	}
	return "https://" + target
}

// newClient returns a client whose attempts s watches, and what closes its connections.
func (c *config) newClient(s *sender) (otlptrace.Client, func(), error) {
	tlsConfig, err := tlsFromEnv()
	if err != nil {
		return nil, nil, err
	}
	retry := otlptracehttp.RetryConfig{
		Enabled: true, InitialInterval: 100 * time.Millisecond, MaxInterval: 2 * time.Second, MaxElapsedTime: c.timeout,
	}
	if c.protocol == protocolGRPC {
		dial := []grpc.DialOption{grpc.WithUnaryInterceptor(s.intercept)}
		if strings.HasPrefix(c.url, "http:") {
			// The client would let a certificate in the environment overrule the scheme.
			dial = append(dial, grpc.WithTransportCredentials(insecure.NewCredentials()))
		}
		return otlptracegrpc.NewClient(
			otlptracegrpc.WithEndpointURL(c.url),
			otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig(retry)),
			otlptracegrpc.WithDialOption(dial...),
		), func() {}, nil
	}
	encoding := otlptracehttp.EncodingProtobuf
	if c.protocol == protocolJSON {
		encoding = otlptracehttp.EncodingJSON
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true}
	s.transport = transport
	return otlptracehttp.NewClient(
		otlptracehttp.WithEndpointURL(c.url),
		otlptracehttp.WithRetry(retry),
		otlptracehttp.WithEncoding(encoding),
		otlptracehttp.WithHTTPClient(&http.Client{
			Transport: s,
			// Most redirects drop the body, and any would take the headers elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}),
	), transport.CloseIdleConnections, nil
}

func tlsFromEnv() (*tls.Config, error) {
	c := new(tls.Config)
	if name := env("CERTIFICATE"); name != "" {
		pem, err := os.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("%sCERTIFICATE: %w", envPrefix, err)
		}
		c.RootCAs = x509.NewCertPool()
		if !c.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%sCERTIFICATE: %s holds no PEM certificate", envPrefix, name)
		}
	}
	if name := env("CLIENT_CERTIFICATE"); name != "" {
		pair, err := tls.LoadX509KeyPair(name, env("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("%sCLIENT_CERTIFICATE: %w", envPrefix, err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}
